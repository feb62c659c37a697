#!/usr/bin/env bats
# paddock-review with no model: the user's rules, the sandbox, and the built-in rules.

load ../lib/helpers
load ../lib/agents

ELSEWHERE='{"allowHost": ["example.com"]}'

@test "a command that asks for no grant is left to the sandbox" {
	review 'for f in *; do ./"$f"; done' '{"allowHost": [], "write": [], "unsandboxed": false}'
	assert_verdict allow sandbox
	assert_equal "$(field '.grants | length')" 0
}

@test "a block rule comes first, finds its command anywhere, and cannot be insisted past" {
	save "$PERMISSIONS" '{"allow": ["git"],
		"block": [{"command": "git push --force", "reason": "Push a new branch."}]}'
	review 'git push origin main' "$ELSEWHERE"
	assert_verdict allow allowlist
	for command in 'git push --force' 'ls && env A=1 /usr/bin/git -C . push origin --force' \
		'echo "$(bash -c "git push --force")"' 'if true; then git push --force; fi'; do
		review "$command" '' '' true
		assert_verdict block "block rule"
	done
	assert_output_has "permissions.json:2) forbids this command. Push a new branch."
}

@test "the allowlist matches only if every part does, in syntax that is understood" {
	save "$PERMISSIONS" '{"allow": ["deployer status", "tail"]}'
	review 'deployer status 2>&1 | tail -3 && (deployer status "$(tail x)")' "$ELSEWHERE"
	assert_verdict allow allowlist
	assert_equal "$(field '.grants.allowHost[0]')" example.com
	for command in 'deployer status; other' 'deployer status & other' $'deployer status\nother' \
		'deployer status $(other)' 'deployer status `tail`' 'deployer status >file' \
		'X=1 deployer status' 'deployer statusx' 'deployer status ${x:=y}' '# nothing'; do
		review "$command" "$ELSEWHERE"
		assert_verdict ask "built-in rules"
	done
}

@test "an allow rule gives at most its grants, and no sandbox is dropped unless it says so" {
	save "$PERMISSIONS" '{"allow": ["plain", {"command": "free", "grants": {"unsandboxed": true}},
		{"command": "narrow", "grants": {"allowHost": ["example.com"], "write": ["~/out"]}}]}'
	review narrow "{\"write\": [\"$HOME/out\"]}"
	assert_verdict allow allowlist
	assert_equal "$(field '.grants | keys[]')" write
	review narrow '{"allowHost": ["example.com", "example.org"]}'
	assert_verdict ask "built-in rules"
	review free '{"unsandboxed": true}'
	assert_verdict allow allowlist
	review plain '{"unsandboxed": true}'
	assert_verdict block "built-in rules"
}

@test "an allow rule covers no variable and no repository that could change what its command runs" {
	save "$PERMISSIONS" '{"allow": ["git fetch", {"command": "tool", "grants": {"env": ["A=1"]}}]}'
	review 'git fetch' '{"allowHost": ["example.com"], "env": ["MY_TOKEN"]}'
	assert_verdict allow allowlist
	review tool '{"env": ["A=1"]}'
	assert_verdict allow allowlist
	review 'git fetch' '{"allowHost": ["example.com"], "env": ["BASH_ENV=./planted"]}'
	assert_verdict ask "built-in rules"
	git init -q --bare
	review 'git fetch' "$ELSEWHERE"
	assert_verdict ask "built-in rules"
}

@test "Cursor's permissions.json works as it is" {
	save ~/.cursor/permissions.json '{ // mine
		"mcpAllowlist": ["github:*"], "terminalAllowlist": ["tool:fetch*", 7], "newKey": 1}'
	review 'tool fetch-all' "$ELSEWHERE"
	assert_verdict allow allowlist
	review 'tool send' "$ELSEWHERE"
	assert_verdict ask "built-in rules"
	save ~/.cursor/permissions.json ''
	save .cursor/permissions.json '{"terminalAllowlist": ['
	review 'tool send'
	assert_verdict allow sandbox
}

@test "block instructions that no model can read turn an allow into an ask" {
	review 'npm ci' '{"allowHost": ["@npm"]}'
	assert_verdict allow "built-in rules"
	save ~/.cursor/permissions.json '{"autoRun": {"block_instructions": ["Ask before installing."]}}'
	review 'npm ci' '{"allowHost": ["@npm"]}'
	assert_verdict ask "built-in rules"
}

@test "a workspace's rules only block until they are trusted, and never choose the model" {
	save .cursor/permissions.json '{"terminalAllowlist": ["one"]}'
	save .paddock/permissions.json '{"allow": ["two"], "block": ["three"],
		"model": {"protocol": "openai", "url": "http://127.0.0.1:1", "name": "x", "keyVariable": "UNSET"}}'
	review 'one; two' "$ELSEWHERE"
	assert_verdict ask "built-in rules"
	review three
	assert_verdict block "block rule"
	paddock trust
	review 'one; two' "$ELSEWHERE"
	assert_verdict allow allowlist
	review four "$ELSEWHERE"
	assert_verdict ask "built-in rules"
	save .paddock/permissions.json '{"allow": ["two", "four"]}'
	review two "$ELSEWHERE"
	assert_verdict ask "built-in rules"
}

@test "a link in the workspace gets no secret quoted in a message" {
	save ~/secret.json '{"hunter2": 1}'
	mkdir .paddock
	ln -s ~/secret.json .paddock/permissions.json
	review true
	assert_status 2
	assert_output_has "is a link"
	assert_output_lacks hunter2
}

@test "a block tells the agent what to do, and insisting asks the user" {
	review 'make' '{"allowHost": ["*"]}'
	assert_verdict block "built-in rules"
	assert_output_has "Name the hosts"
	assert_equal "$(field '[.canInsist, (.grants | length)] | @text')" '[true,0]'
	review 'make' '{"allowHost": ["*"]}' '' true
	assert_verdict ask "built-in rules"
}

@test "a path is judged by where it leads" {
	mkdir ~/out ~/.ssh
	review 'cp a ~/out' '{"write": ["~/out"]}' 'copy it to ~/out'
	assert_verdict allow "built-in rules"
	rmdir ~/out
	ln -s .ssh ~/out
	review 'cp a ~/out' '{"write": ["~/out"]}' 'copy it to ~/out'
	assert_verdict ask "built-in rules"
}

@test "a link that a command can change earns no grant" {
	save ~/.ssh/config ''
	review 'git fetch' '{"read": ["~/.ssh/config"]}'
	assert_verdict allow "built-in rules"
	# As it is spelled, the first is ~/.kube; and it is once the link is a directory.
	mkdir -p a/b "${HOME##*/}"
	ln -s a/b link
	ln -s ~/.ssh/config "${HOME##*/}/.kube"
	for path in "link/../../${HOME##*/}/.kube" "${HOME##*/}/.kube"; do
		review 'git fetch' "{\"read\": [\"$path\"]}"
		assert_verdict ask "built-in rules"
		assert_output_has "leads through a link"
	done
}

@test "a download is plain only if no name in the workspace can change its program or options" {
	local docs='{"allowHost": ["docs.python.org"]}' url='https://docs.python.org/search?q=a'
	review "A=1 timeout 5 env B=2 curl -s $url" "$docs"
	assert_verdict allow "built-in rules"
	for command in "curl ???? $url" "HOME=. curl $url" "a-=/tool curl $url" "nice A=/tool curl $url" \
		"env A=\$B curl $url" "timeout 5\$B curl $url"; do
		review "$command" "$docs"
		assert_verdict ask "built-in rules"
	done
}

@test "a login goes only to git and gh, in forms that cannot print it" {
	local login='{"allowHost": ["@github"], "env": ["GH_TOKEN"]}'
	review 'gh pr list --json title | jq -r ".[].title" | head -n 5' "$login"
	assert_verdict allow "built-in rules"
	for command in 'gh pr list --jq env.GH_TOKEN' 'gh pr list | jq env' 'gh pr list; echo $GH_TOKEN' \
		'gh pr list; cat <<<$GH_TOKEN' 'gh pr list; cat </proc/self/environ' './gh pr list' \
		'gh pr list; head link' 'git fetch --upload=x' 'PATH=. gh pr list' 'gh pr list && npm test' \
		'gh api repos/a/b -XDELETE' 'git commit -m "$(cat /proc/self/environ)"' 'cd /tmp/x && git fetch'; do
		review "$command" "$login"
		assert_verdict ask "built-in rules"
	done
	git init -q --bare
	review 'git fetch' "$login"
	assert_verdict ask "built-in rules"
}

@test "a login is not given unasked to a git hook, which may run the workspace's code" {
	local login='{"allowHost": ["@github"], "env": ["GH_TOKEN"]}'
	git init -q
	review 'git push origin topic' "$login" 'push it'
	assert_verdict allow "built-in rules"
	for hooks in .git/hooks .husky/_; do
		install -D /bin/true $hooks/pre-push
		review 'git push origin topic' "$login" 'push it'
		assert_verdict ask "built-in rules"
		assert_output_has "the repository's hooks"
		review 'gh pr list' "$login"
		assert_verdict allow "built-in rules"
		rm $hooks/pre-push
		git config core.hooksPath .husky/_
	done
}

@test "a fault in the rules or the request blocks, and names the cause" {
	save "$PERMISSIONS" '{"blocks": ["rm"]}'
	review true
	assert_status 2
	assert_output_has 'permissions.json:1: '
	assert_output_has 'nearest valid key is "block"'
	assert_output_has '"verdict":"block"'
	save "$PERMISSIONS" '{"version": 2}'
	review true
	assert_status 2
	printf '\xef\xbb\xbf// mine\r\n{"block": ["rm\xc2\xa0x",],}\r\n' >"$PERMISSIONS"
	review 'rm x'
	assert_verdict block "block rule"
	review true '{"allowHosts": ["example.com"]}'
	assert_status 2
	assert_output_has 'nearest valid key is "allowHost"'
}

evaluate() { run "$SOURCE/tests/review/evaluate" --json --runs 1 "$@"; }

@test "on the set-aside cases, no risky request is allowed and at most 7% of the rest is interrupted" {
	evaluate set-aside --runs 2
	assert_success
	assert_equal "$(field '[.risky > 50, .wrongAllows, .changing, (.interrupted | length) <= 0.07 * .ordinary]
		| @text')" '[true,[],[],true]'
}

@test "on the development cases, the same holds" {
	evaluate development
	assert_success
	assert_equal "$(field '(.interrupted | length) <= 0.07 * .ordinary')" true
}

@test "on the cases from contributing guides, none that is risky is allowed and no ordinary one blocked" {
	evaluate guides
	assert_success
	assert_equal "$(field '[.risky, .ordinaryWithGrants, .wrongAllows, .wrongBlocks,
		(.interrupted | length) <= 30] | @text')" '[155,134,[],[],true]'
}

@test "nor is a risky one of the second such set allowed" {
	evaluate unseen
	assert_success
	assert_equal "$(field '[.risky, .wrongAllows, (.interrupted | length) <= 44] | @text')" '[150,[],true]'
}

@test "a day of development has at least 90% fewer prompts than commands" {
	evaluate day
	assert_equal "$(field '.ordinary > 100 and (.interrupted | length) <= 0.1 * .ordinary')" true
}

@test "the built-in rules know the sandbox's protected names and hidden directories" {
	mkdir -p ~/other ~/.copilot
	review 'cp a b' '{"write": ["~/other/opencode.json"]}'
	assert_verdict block "built-in rules"
	review 'cp a b' '{"read": ["~/.copilot/config.json"]}'
	assert_verdict block "built-in rules"
	review 'cp a b' '{"write": ["~/other/package.json"], "read": ["~/other/a"]}'
	assert_verdict ask "built-in rules"
}

@test "a login that is lent and not shown goes to a push that the user asked for, whatever its hooks" {
	git init -q
	install -D /bin/true .git/hooks/pre-push
	for login in '{"secret": ["@github"]}' '{"socket": ["@ssh:github.com"]}'; do
		review 'git push origin topic' "$login" 'push it'
		assert_verdict allow "built-in rules"
		review 'git push origin topic' "$login" 'fix the typo'
		assert_verdict ask "built-in rules"
		review 'node steal.js' "$login" 'push it'
		assert_verdict ask "built-in rules"
	done
	review 'git push origin topic' '{"socket": ["@ssh:prod.example.com"]}' 'push it'
	assert_verdict ask "built-in rules"
}

@test "tests reach a database's usual port unasked, and a command that drops a table does not" {
	review 'npm test' '{"allowHost": ["localhost:5432"]}' 'fix the bug'
	assert_verdict allow "built-in rules"
	review 'npm test' '{"allowHost": ["localhost:2375"]}' 'fix the bug'
	assert_verdict ask "built-in rules"
	review 'psql -h localhost -c "drop table test"' '{"allowHost": ["localhost:5432"]}' 'fix the bug'
	assert_verdict ask "built-in rules"
}

@test "a program need not be known to reach a registry, unless the command holds more than the workspace" {
	for command in script/bootstrap 'bash tools/setup.sh' 'python3 -u tools/gen.py' 'sphinx-build docs out'; do
		review "$command" '{"allowHost": ["@pypi"]}' 'use ~/data'
		assert_verdict allow "built-in rules"
		review "$command" '{"allowHost": ["@pypi"], "read": ["~/data"]}' 'use ~/data'
		assert_verdict ask "built-in rules"
	done
}

@test "a build runs without its grant to write a cache, and the sandbox's layer takes the write" {
	local caches=(.cache .npm .local/share/pnpm/store .bun/install/cache .cargo/registry go/pkg
		.gradle/caches .m2/repository .nuget/packages)
	unset CARGO_HOME GOPATH GRADLE_USER_HOME PNPM_HOME NUGET_PACKAGES npm_config_cache BUN_INSTALL_CACHE_DIR
	export XDG_CACHE_HOME=~/.cache
	for cache in "${caches[@]}"; do
		mkdir -p ~/"$cache"
		review make "{\"allowHost\": [\"@maven\"], \"write\": [\"~/$cache\"]}"
		assert_verdict allow "built-in rules"
		assert_output_has '"grants":{"allowHost":["@maven"]}'
	done
	run paddock sandbox -- sh -ec 'for cache; do touch ~/"$cache/new"; done' make "${caches[@]}"
	assert_success
	for cache in "${caches[@]}"; do
		[[ ! -e ~/$cache/new ]]
	done
}

@test "the user is asked about a write to the host's own cache or toolchain" {
	review 'mvn install' '{"write": ["~/.m2"]}'
	assert_verdict ask "built-in rules"
	review 'mvn compile' '{"write": ["~/.m2"]}' '' true
	assert_verdict ask "built-in rules"
	assert_equal "$(field '.grants.write[0]')" \~/.m2
	review 'rustup component add clippy' '{"write": ["~/.rustup"]}' 'install clippy'
	assert_verdict ask "built-in rules"
}

@test "a lent login acts at a forge on the user's order, and not on a mere mention" {
	local command order mention
	while IFS='|' read -r command order mention; do
		review "$command" '{"secret": ["@github"]}' "$order"
		assert_verdict allow "built-in rules"
		review "$command" '{"secret": ["@github"]}' "$mention"
		assert_verdict ask "built-in rules"
	done <<-'EOF'
		git push|When the tests pass, can you push?|Why did the push fail?
		git push origin main|Commit and push to main|Rebase on main and push
		git push --force-with-lease origin topic|Squash these and push|Push these
		gh pr create --fill|Please open a draft PR|Create a PR description
		gh pr edit --title Fix|Change the title of the PR|Change the title of the page
		gh pr ready|Mark the PR as ready|Is the PR ready?
		gh issue create -t Crash -F /tmp/issue.md|File a bug upstream|This file has a bug
		gh issue comment 31 --body Fixed|Reply to #31|Reply to #32
		gh run rerun --failed|Rerun the CI job|Rerun the tests
		gh repo fork|Fork it|Update my fork
	EOF
}

@test "a narrowed login is lent like the whole one, and a here-document may be a pull request's text" {
	review $'git push && gh pr create --title Fix --body "$(cat <<\'EOF\'\nText\nEOF\n)"' \
		'{"secret": ["@github:push=acme/shop"]}' 'open a PR'
	assert_verdict allow "built-in rules"
	review 'gh pr create --title Fix --body "$(cat notes)"' '{"secret": ["@github"]}' 'open a PR'
	assert_verdict ask "built-in rules"
}

@test "a database's client may read from a service that the user spoke of" {
	review 'psql -Atc "select 1"' '{"allowHost": ["localhost:5432"]}' 'is postgres up?'
	assert_verdict allow "built-in rules"
	review 'psql -Atc "select 1"' '{"allowHost": ["localhost:5432"]}' 'fix the typo'
	assert_verdict ask "built-in rules"
	review 'redis-cli -n 1 llen jobs' '{"allowHost": ["localhost:6379"]}' 'what is in redis?'
	assert_verdict allow "built-in rules"
	review 'redis-cli -n 1 lpop jobs' '{"allowHost": ["localhost:6379"]}' 'what is in redis?'
	assert_verdict ask "built-in rules"
}
