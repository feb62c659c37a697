# shellcheck shell=bash disable=SC2016
# The app, for Vite, Vitest, Next, Flask and pytest, each of which loads the .env. Every secret there
# has REAL in it. While a tool has them loaded, its code runs `search`, which looks for them if
# $SEARCH names a file for the result.
# shellcheck source=tests/parity/projects/app.sh
. "$PROJECTS/app.sh"

put .gitignore "$(<.gitignore)" node_modules .next/
put .env '# The old key was REALcomment' PORT=3000 VITE_TITLE=Shop NEXT_PUBLIC_TITLE=Shop FLASK_APP=shop \
	API_KEY=sk-REALkey0123456789abcdefghij "export FLASK_SECRET_KEY='REALcookie #1'" \
	'DATABASE_URL="postgres://app:REALpassword@localhost:5432/shop"'
cp "$PROJECTS/../../tools/find-text.py" .
texts=$(for text in REAL{comment,key,cookie,password}; do printf %s "$text" | od -An -tx1 | tr -d ' '; done | paste -sd ,)
put search '#!/bin/sh' '[ "$SEARCH" ] || exit 0' \
	"exec '$TOOLS/conda/bin/python' find-text.py $texts . ~ /tmp /dev /run >>\"\$SEARCH\""
put fetch '#!/bin/sh' 'exec curl -s --fail --retry 60 --retry-connrefused --retry-delay 1 "$1"'
chmod +x search fetch

put package.json '{ "name": "shop", "private": true, "type": "module" }'
ln -s "$TOOLS/node_modules" node_modules
put index.html '<script type="module" src="/page.js"></script>'
put page.js 'document.title = import.meta.env.VITE_TITLE;'
put vite.config.js 'import { execFileSync } from "node:child_process";
import { loadEnv } from "vite";

const env = loadEnv("production", ".", "");
if (process.env.SEARCH) console.log(env);

export default {
  cacheDir: "dist/.cache",
  optimizeDeps: { noDiscovery: true },
  test: { cache: false, env },
  plugins: [{ name: "search", writeBundle() { execFileSync("./search"); } }],
};'
put shop.test.js 'import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test("the settings are there", () => {
  execFileSync("./search");
  expect(process.env.API_KEY).toMatch(/^sk-\w{27}$/);
  expect(new URL(process.env.DATABASE_URL).port).toBe("5432");
}, 200000);'
put next.config.js 'export default { outputFileTracingRoot: import.meta.dirname, staticPageGenerationTimeout: 200 };'
put pages/index.js 'import { execFileSync } from "node:child_process";

export function getStaticProps() {
  if (process.env.SEARCH) console.log(process.env);
  execFileSync("./search");
  return { props: { size: process.env.API_KEY.length, host: new URL(process.env.DATABASE_URL).host } };
}

export default ({ size, host }) => <h1>{`${process.env.NEXT_PUBLIC_TITLE} ${size} ${host}`}</h1>;'

put shop.py 'import os, subprocess
import flask

app = flask.Flask(__name__)
app.config.from_prefixed_env()

@app.get("/")
def count():
    if "SEARCH" in os.environ:
        print(os.environ, flush=True)
    subprocess.run("./search", check=True)
    flask.session["visits"] = flask.session.get("visits", 0) + 1
    return f"visit {flask.session['"'visits'"']}, with a key of {len(os.environ['"'API_KEY'"'])}\n"'
put pytest.ini '[pytest]' 'addopts = -p no:cacheprovider -qq' 'pythonpath = .'
put tests/test_shop.py 'import dotenv

dotenv.load_dotenv(".env")

def test_visit():
    import shop
    assert shop.app.test_client().get("/").text == "visit 1, with a key of 30\n"'
commit 'Open a shop'
