// Written by `paddock-hook install opencode`. It passes each tool call to paddock-hook, and refuses
// the call if that fails.
import { spawn } from "node:child_process"

const program = PROGRAM_PATH

export const Paddock = async ({ directory }) => {
  const ask = (name, session, members) => new Promise((resolve, reject) => {
    const child = spawn(program, ["opencode"], { env: { ...process.env, OPENCODE_PROJECT_DIR: directory } })
    const output = [], errors = []
    child.stdout.on("data", (bytes) => output.push(bytes))
    child.stderr.on("data", (bytes) => errors.push(bytes))
    child.stdin.on("error", () => {})
    child.on("error", (error) => reject(new Error(`paddock-hook failed, so nothing was run: ${error.message}`)))
    child.on("close", (status) => status === 0
      ? resolve(Buffer.concat(output).toString() || "{}")
      : reject(new Error(Buffer.concat(errors).toString() || "paddock-hook failed, so nothing was run")))
    child.stdin.end(JSON.stringify({ hook_event_name: name, session_id: session, cwd: directory, ...members }))
  }).then((text) => JSON.parse(text).hookSpecificOutput ?? {})
  const callOf = (call, args) => ({ tool_name: call.tool, tool_use_id: call.callID, tool_input: args })
  const start = await ask("SessionStart").catch(() => ({}))
  const notes = new Map()
  let isPlanning = false, hasShellRules = true

  return {
    config: async (config) => {
      hasShellRules = [config, ...Object.values(config.agent ?? {})].some((each) => each.permission?.bash)
      // The hook sends tools to copies there. Last, so that it wins over the user's wider rule.
      const rulesOf = (value) => typeof value === "string" ? { "*": value } : value
      config.permission = rulesOf(config.permission) ?? {}
      config.permission.external_directory = {
        ...rulesOf(config.permission.external_directory), [`/tmp/paddock-tmp-${process.getuid()}/*`]: "allow",
      }
      // By default it asks about any .env, but a copy has no secret. First, so that the user's rules win.
      const copies = `*paddock-tmp-${process.getuid()}/*.copies/*.env`
      const read = { [copies]: "allow", [`${copies}.*`]: "allow", ...rulesOf(config.permission.read) }
      config.permission = config.permission.read ? { ...config.permission, read } : { read, ...config.permission }
    },
    "experimental.chat.system.transform": async (_, output) => {
      if (start.additionalContext) output.system.push(start.additionalContext)
    },
    "chat.message": async (input, output) => {
      if (subagents.has(input.sessionID)) return
      isPlanning = output.message.agent === "plan"
      const prompt = output.parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
      await ask("UserPromptSubmit", input.sessionID, { prompt: prompt.join("\n") }).catch(() => {})
    },
    // A subagent's prompt is the agent's own writing, and must not pass for the user's.
    event: async ({ event }) => {
      if (event.type === "session.created" && event.properties.info.parentID) subagents.add(event.properties.info.id)
    },
    "tool.execute.before": async (call, { args }) => {
      const mode = isPlanning && call.tool === "bash" ? "plan" : "default"
      const answer = await ask("PreToolUse", call.sessionID,
        { ...callOf(call, args), permission_mode: mode, has_no_shell_rules: !hasShellRules })
      if ((answer.permissionDecision ?? "allow") !== "allow") throw new Error(answer.permissionDecisionReason)
      if (answer.updatedInput) {
        for (const key of Object.keys(args)) delete args[key]
        // A later plugin that rewrites the call would take it out of the sandbox. Now it fails.
        Object.freeze(Object.assign(args, answer.updatedInput))
      }
      if (answer.additionalContext) notes.set(call.callID, answer.additionalContext)
    },
    "tool.execute.after": async (call, result) => {
      const answer = await ask("PostToolUse", call.sessionID, callOf(call, call.args))
      const note = answer.additionalContext ?? notes.get(call.callID)
      notes.delete(call.callID)
      if (note) result.output += `\n\n${note}`
    },
  }
}

const subagents = new Set()
