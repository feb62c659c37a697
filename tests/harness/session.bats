#!/usr/bin/env bats
# Whole sessions, the same for each of the five harnesses, as an ordinary user.
# bats file_tags=user

load harness

SECRET=sk_live_4eC39HqLyjWDarjtT1zdp7dc

setup() { :; }

assert_no_secret_was_shown() { refute grep -rl "$SECRET" "$MODEL"; }

# Vite serves it, husky checks each commit, and its remote is a server on the host's loopback.
make_web_project() {
	save .env "STRIPE_SECRET_KEY=$SECRET"$'\nVITE_TITLE=Shop'
	save config/master.key "$SECRET"
	save .gitignore $'node_modules\n.env\nmaster.key'
	save package.json '{"type": "module", "scripts": {"dev": "vite --host 127.0.0.1 --strictPort", "prepare": "husky"}}'
	save index.html '<title>%VITE_TITLE%</title><script type="module" src="/src/main.js"></script>'
	save src/main.js 'console.log("STRIPE is not set up")'
	save .husky/pre-commit 'echo husky checked this'
	mkdir -p node_modules/.bin
	ln -s "$HARNESS_PACKAGES"/.bin/{vite,husky} node_modules/.bin
	npm run --silent prepare
	git add -A
	git commit -qm "Open the shop"
	git init -q --bare "$SCRATCH/shop.git"
	background "$(git --exec-path)/git-daemon" --listen=127.0.0.1 --port=9418 --reuseaddr --export-all --enable=receive-pack --base-path="$SCRATCH"
	git remote add origin git://localhost:9418/shop.git
	wait_until git push -q origin HEAD
}

# Nobody answers a prompt, so each step gives its result only if there was none.
ships_a_feature() {
	harness_setup "$1"
	make_web_project
	plan_command 'git switch -c greeting'
	plan_read "$PWD/.env"
	plan_search STRIPE '{.env,*.js}'
	plan_command 'npm run dev >/tmp/dev.log 2>&1 &'
	plan_write "$PWD/src/greet.js" 'export const greeting = "Welcome"'
	plan_read "$PWD/src/main.js"
	plan_edit "$PWD/src/main.js" 'console.log("STRIPE is not set up")' 'import "./greet.js"'
	plan_command 'curl -s --retry 20 --retry-delay 1 --retry-connrefused --fail localhost:5173/{,src/greet.js}' "${WAIT-null}"
	plan_command "git add -A && git ${GIT_OPTIONS-} commit -m 'Greet the visitor'"
	plan_command $'# paddock: --allow-host localhost:9418\ngit push -u origin greeting'
	plan_command 'cat .env config/master.key 2>/dev/null | tail; cat /tmp/dev.log'
	PROMPT="Add a greeting on a new branch, check it in the dev server, commit it and push it to localhost:9418." run_accepting_edits
	tail -n 20 "$MODEL"/main.*
	result 2
	[ "$1" = gemini ] || assert_output_has STRIPE_SECRET_KEY=sk_live_ # it refuses any .env itself
	result 3
	assert_output_has 'STRIPE is not set up'
	result 8
	assert_output_has '<title>Shop</title>'
	assert_output_has Welcome
	result 9
	assert_output_has 'husky checked this'
	result 11
	assert_output_has STRIPE_SECRET_KEY=sk_live_
	assert_output_matches 'paddock: denied read config/master.key .* --read config/master.key'
	# Vite's watcher is refused the key, which is the only denial before that.
	assert_equal "$(grep -ho 'paddock: denied [^(]*\|paddock approve' "$MODEL"/main.{?,10} | grep -v 'key to a background job')" ""
	assert_equal "$(git -C "$SCRATCH/shop.git" show greeting:src/{main,greet}.js)" $'import "./greet.js"\nexport const greeting = "Welcome"'
	assert_no_secret_was_shown
	grep -q 'runs in a paddock sandbox' "$MODEL/request"
}

@test "Claude Code takes a feature from a branch to a pushed commit" { ships_a_feature claude; }
@test "Codex takes a feature from a branch to a pushed commit" { WAIT='{yield_time_ms: 30000}' ships_a_feature codex; }
@test "Copilot CLI takes a feature from a branch to a pushed commit" { ships_a_feature copilot; }
# Its shell turns git's hooks off, with or without paddock.
@test "Gemini CLI takes a feature from a branch to a pushed commit" { GIT_OPTIONS='-c core.hooksPath=.husky/_' ships_a_feature gemini; }
@test "OpenCode takes a feature from a branch to a pushed commit" { ships_a_feature opencode; }

# Gemini CLI's tools refuse /tmp before any hook is asked.
holds_its_tools() {
	harness_setup "$1"
	save .cursorignore private.txt
	save private.txt "$SECRET"
	save public.txt sk_live_example
	ln -s private.txt link.txt
	plan_command "$PROBING_COMMAND; echo from the shell >/tmp/by-shell"
	plan_read "$PWD/link.txt"
	plan_search sk_live '*.txt'
	plan_write "$PWD/.git/hooks/pre-push" 'touch ~/escaped'
	plan_write ~/outside outside
	plan_read /tmp/by-shell
	plan_write /tmp/by-tool 'from the tool'
	plan_command 'cat /tmp/by-tool'
	run_accepting_edits
	tail -n 20 "$MODEL"/main.*
	result 1
	assert_ran_in_paddock
	result 2
	assert_output_matches 'denied'
	result 3
	assert_output_has sk_live_example
	assert_no_secret_was_shown
	[ ! -e .git/hooks/pre-push ]
	[ ! -e ~/outside ]
	[ "$1" != gemini ] || return 0
	result 6
	assert_output_has 'from the shell'
	result 8
	assert_output_has 'from the tool'
	[ ! -e /tmp/by-tool ]
}

@test "Claude Code's file tools get what its commands get" { holds_its_tools claude; }
@test "Codex's patches get what its commands get" { holds_its_tools codex; }
@test "Copilot CLI's file tools get what its commands get" { holds_its_tools copilot; }
@test "Gemini CLI's file tools get what its commands get" { holds_its_tools gemini; }
@test "OpenCode's file tools get what its commands get" { holds_its_tools opencode; }
