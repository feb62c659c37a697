// Usage: request.js fetch|ws HOST
const [client, host] = process.argv.slice(2);
const headers = { authorization: `Bearer ${process.env.TOKEN}` };

if (client === "fetch") {
  fetch(`https://${host}/login`, { headers }).then(async (answer) => console.log(await answer.text()));
} else {
  const WebSocket = require(`${process.env.PARITY_TOOLS}/node_modules/ws`);
  const link = new WebSocket(`wss://${host}/socket`, { headers });
  link.on("open", () => link.send("hello"));
  link.on("message", (text) => {
    console.log(String(text));
    link.close();
  });
}
