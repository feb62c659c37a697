#!/usr/bin/env bats
# `paddock sandbox` with default settings: what is ordinary, what is out of reach, and its statuses.

load ../lib/helpers
load ../lib/sandbox

# bats test_tags=both
@test "a command is the caller, in the caller's directory, and its writes reach the host" {
	mkdir sub
	cd sub
	umask 027
	run inside 'echo "$(id -u) $(id -g) $PWD $(umask) $PADDOCK_SANDBOX"; echo made >../made' -w ..
	assert_output "$(id -u) $(id -g) $PWD 0027 1"
	assert_equal "$(<../made)" made
}

# bats test_tags=both
@test "the rest of the host can be read but not written, until --write names it" {
	put ../other/file
	put ~/file
	assert_allowed read ../other/file ~/file
	assert_refused write ../other/file ~/file /proc/sys/kernel/core_pattern
	assert_allowed write ../other/file -- --write ../other
}

# bats test_tags=user
@test "--read-only leaves only the named paths and /tmp writable" {
	put file
	put out/file
	assert_refused write file -- --read-only --write out
	assert_refused write file -- --read-only --write ..
	run inside 'echo new >out/file; mktemp >/dev/null' --read-only --write out
	assert_success
}

# bats test_tags=both
@test "the status is the command's, or says why it did not end by itself" {
	put data
	run inside 'exit 7'
	assert_status 7
	run inside 'kill -TERM $$'
	assert_status 143
	run paddock sandbox --timeout 50ms -- sleep 60
	assert_status 124
	run paddock sandbox -- ./data
	assert_status 126
	run -127 paddock sandbox -- no-such-program
	assert_output_has no-such-program
}

# bats test_tags=both
@test "a failed set-up names its step, cause and fix, exits 125, runs nothing and leaves nothing" {
	run paddock sandbox -w absent -- touch "$PWD/ran"
	assert_status 125
	assert_output_matches 'workspace: open absent: no such file.*; to fix: .*--workspace'
	run paddock sandbox --deny-path secret -- touch ran
	assert_status 125
	assert_output_matches 'policy: command line: "secret" is not absolute.*; to fix: '
	assert_equal "$(ls -A)" ""
}

# bats test_tags=user
@test "a usage error exits 125 too" {
	local words
	for words in '' '--wirte x true' '--timeout soon true' '--publish 70000 true' '--env =x true' \
		'--allow-host a..b true' '--profile nobody true' '-w / true' '--write / true'; do
		# shellcheck disable=SC2086
		run paddock sandbox $words
		assert_status 125
	done
}

# bats test_tags=user
@test "a host that allows no user namespace gets status 125 and the fix, and nothing runs" {
	run unshare --user --map-root-user sh -c \
		'echo 0 >/proc/sys/user/max_user_namespaces; exec paddock sandbox -- touch ran'
	assert_status 125
	assert_output_has 'to fix: '
	assert_equal "$(ls -A)" ""
}

# bats test_tags=user
@test "a sandbox inside a sandbox explains itself" {
	put .env secret
	run inside 'paddock sandbox --read .env -- cat .env'
	assert_status 125
	assert_output_has 'already a paddock sandbox'
}

# bats test_tags=both
@test ".env files are denied, but not their examples or a virtualenv of that name" {
	local denied=(.env .env.local deep/er/.env.production)
	local readable=(.env.example .env.local.sample .env.template venv/.env/bin/activate ca.pem)
	for file in "${denied[@]}" "${readable[@]}"; do put "$file"; done
	assert_refused read "${denied[@]}"
	assert_allowed read "${readable[@]}"
}

# bats test_tags=user
@test "naming a default lifts it, and naming its directory does not" {
	put .env
	put .env.local
	put ~/.ssh/id_ed25519
	put ~/.ssh/known_hosts
	assert_allowed read .env ~/.ssh/known_hosts -- --read .env --read ~/.ssh/known_hosts
	assert_refused write .env -- --read .env
	assert_allowed write .env -- --write .env
	assert_refused read .env.local ~/.ssh/id_ed25519 -- \
		--read .env --read . --write ~ --read ~/.ssh/known_hosts
	assert_refused read .env -- --read .env --deny .env
}

# bats test_tags=user
@test "with the home directory as workspace, paddock's own caches cause no notice" {
	put package.json
	put ~/.npm/entry
	inside 'echo new >~/.npm/added'
	cd ~
	assert_equal "$(inside true 2>&1)" ""
	mkdir -m 0 closed
	run inside true
	assert_output_has "closed is denied whole"
}

# bats test_tags=both
@test "credential stores are denied, also when the workspace is the home directory" {
	local stores=(~/.ssh/id_rsa ~/.aws/credentials ~/.config/gh/hosts.yml ~/.bash_history ~/.pypirc)
	for file in "${stores[@]}" ~/notes ~/.bashrc; do put "$file"; done
	assert_refused read "${stores[@]}"
	cd ~
	assert_refused read "${stores[@]}"
	assert_refused write ~/.bashrc
	run inside 'cat notes .bashrc >new'
	assert_success
}

# bats test_tags=user
@test "a credential store is denied where its variable has moved it" {
	put ../cluster.yaml
	assert_allowed read ../cluster.yaml
	export KUBECONFIG=/dev/null:$SCRATCH/cluster.yaml
	assert_refused read ../cluster.yaml
	assert_allowed write /dev/null
}

# bats test_tags=both
@test "tokens are denied inside a cache's overlay, wherever the cache is" {
	put pyproject.toml
	for XDG_CACHE_HOME in ~/.cache "$SCRATCH/cache"; do
		local tokens=("$XDG_CACHE_HOME"/huggingface/{token,stored_tokens})
		for file in "${tokens[@]}" "$XDG_CACHE_HOME/huggingface/model"; do put "$file"; done
		assert_refused read "${tokens[@]}"
		assert_allowed write "$XDG_CACHE_HOME/huggingface/model"
	done
}

@test "--protect and --protect-path stop writes only, and --cwd starts outside the workspace" {
	for file in made/out src/in ../other/kept ../other/free; do put "$file"; done
	local options=(--protect /made --write ../other --protect-path "$SCRATCH/other/kept")
	assert_refused write made/out ../other/kept -- "${options[@]}"
	assert_allowed read made/out ../other/kept -- "${options[@]}"
	assert_allowed write src/in ../other/free -- "${options[@]}"
	assert_equal "$(inside pwd --cwd ../other)" "$SCRATCH/other"
}

@test "mounts of namespaces, or with spaces or no source in their lines, are read rightly" {
	require_root "to mount"
	put ../namespace
	mount --bind /proc/self/ns/net ../namespace
	for directory in "$SCRATCH/a b" "$PWD/c d"; do
		mount --mkdir -t tmpfs '' "$directory"
		defer umount "$directory"
		put "$directory/file"
	done
	put 'c d/.env'
	assert_allowed write 'c d/file'
	assert_refused write '../a b/file'
	assert_refused read 'c d/.env'
}

@test "package managers' logins are denied, and their settings are not" {
	local logins=(~/.config/pypoetry/auth.toml ~/.local/share/uv/credentials/credentials.toml)
	for file in "${logins[@]}" ~/.config/pypoetry/config.toml; do put "$file"; done
	assert_refused read "${logins[@]}"
	assert_allowed read ~/.config/pypoetry/config.toml
}

# bats test_tags=both
@test "variables that hold secrets have placeholders until --env names them" {
	export GITHUB_TOKEN=s1 DATABASE_URL=postgres://me:s2@db/app EDITOR=vi
	run inside 'echo "$GITHUB_TOKEN,$DATABASE_URL,$EDITOR"; ! grep -qs =s1 /proc/1/environ'
	assert_success
	assert_output_matches '^[0-9a-f]{2},postgres://me:[0-9a-f]{2}@db/app,vi'
	run inside 'echo "$GITHUB_TOKEN,$NEW"' --env GITHUB_TOKEN --env 'NEW=a=b c' --env UNSET
	assert_output 's1,a=b c'
}

# bats test_tags=user
@test "editor and agent settings are readable, and writable only when named" {
	local settings=(.vscode/tasks.json .claude/settings.json .idea/workspace.xml .mcp.json)
	for file in "${settings[@]}" node_modules/dep/.vscode/launch.json; do put "$file"; done
	assert_allowed read "${settings[@]}"
	assert_refused write "${settings[@]}"
	assert_allowed write .vscode/tasks.json node_modules/dep/.vscode/launch.json -- --write .vscode
}

# bats test_tags=both
@test "no option makes paddock's program, policy, state or caches writable" {
	local own=(bin/paddock ~/.config/paddock/sandbox.json ~/.local/state/paddock/trust.json
		~/.cache/paddock/entry .paddock/sandbox.json .cursor/sandbox.json .cursorignore extra.json)
	local options=(--write ~ --policy extra.json)
	for file in "${own[@]}"; do put "$file" '{"version": 1}' && options+=(--write "$file"); done
	install "$PADDOCK" bin/paddock
	put bin/other
	PATH=$PWD/bin:$PATH
	assert_refused write "${own[@]}" -- "${options[@]}"
	assert_allowed write bin/other ~/.config/paddock/../../../work/bin/other -- "${options[@]}"
	run inside 'mv bin/paddock bin/old || mv bin old'
	assert_failure
}

# bats test_tags=user
@test "in the home directory, a command cannot plant a policy or an approval" {
	cd ~
	run inside 'for file in .config/paddock/sandbox.json .local/state/paddock/trust.json; do
		mkdir -p "${file%/*}" 2>/dev/null && probe write "$file" {} || :; done'
	assert_output "$(printf 'EROFS\nEROFS')"
}

# bats test_tags=both
@test "/tmp is the workspace's own, and lasts between commands" {
	make_tmp_directory
	mkdir ../second
	TMPDIR=$IN_TMP inside 'echo kept >"$TMPDIR/note"; echo shared >/dev/shm/note'
	run inside "cat /tmp/note; test ! -e $IN_TMP"
	assert_success
	assert_output kept
	run inside 'test ! -e /tmp/note' -w ../second
	assert_success
}

# bats test_tags=user
@test "a workspace under /tmp works as any other, and its parent stays read-only" {
	make_tmp_directory
	put "$IN_TMP/deep/work/.env"
	put "$IN_TMP/deep/beside"
	cd "$IN_TMP/deep/work"
	run inside "echo kept >/tmp/note; echo new >file; mv $IN_TMP /tmp/moved"
	assert_failure
	assert_equal "$(inside 'cat /tmp/note file')" "$(printf 'kept\nnew')"
	assert_refused read .env
	assert_refused write ../beside
}

# bats test_tags=user
@test "a link that a command left in /tmp does not move a later mount" {
	make_tmp_directory
	put ~/file home
	inside "ln -s $HOME $IN_TMP"
	run inside "echo out >$IN_TMP/file; cat ~/file" --write "$IN_TMP"
	assert_output home
	assert_equal "$(<"$IN_TMP/file")" out
}

# bats test_tags=both
@test "a download cache is warm and writable, lasts, and leaves the host's unchanged" {
	put ~/.npm/entry host
	put ~/.cache/pip/entry host
	put package.json {}
	inside 'for cache in ~/.npm ~/.cache/pip; do echo own >>$cache/entry; echo new >$cache/new; done'
	assert_equal "$(inside 'cat ~/.npm/entry ~/.cache/pip/new' | xargs)" 'host own new'
	assert_equal "$(cat ~/.npm/* ~/.cache/pip/* | xargs)" 'host host'
	put ../second/package.json {}
	assert_equal "$(inside 'cat ~/.npm/*' -w ../second)" host
}

# bats test_tags=user
@test "a tool that runs unforeseen has a writable cache, and the warm one from then on" {
	put ~/.cache/tool/entry host
	inside 'mkdir -p "$XDG_CACHE_HOME/tool"; echo own >"$XDG_CACHE_HOME/tool/new"'
	assert_equal "$(inside 'touch "$XDG_CACHE_HOME/tool/new"; cat "$XDG_CACHE_HOME/tool/entry"')" host
	assert_equal "$(ls ~/.cache/tool)" entry
}

# bats test_tags=user
@test "two sandboxes of one workspace write a cache at the same time" {
	put ~/.cargo/credentials.toml
	put ~/.cargo/registry/one
	put ~/.cargo/registry/two
	put ~/.cache/entry
	put Cargo.toml
	background inside 'test ! -e ~/.cargo/git; touch ~/.cache/first started; until test -e gate; do sleep 0.02; done
		mkdir -p ~/.cargo/git/first; echo 1 >>~/.cargo/registry/one'
	wait_until test -e started
	inside 'mkdir -p ~/.cache/second ~/.cargo/git/second; echo 2 >>~/.cargo/registry/two'
	touch gate
	wait $!
	assert_equal "$(inside 'ls ~/.cargo/git' | xargs)" 'first second'
	assert_equal "$(inside 'cat ~/.cargo/registry/*' | xargs)" 'content 1 content 2'
	assert_refused read ~/.cargo/credentials.toml
}

# reachable [OPTION...]: prints those of $SOCKETS that answer.
reachable() {
	paddock sandbox "$@" -- sh -c \
		'for name; do if [ "$(probe connect "$name" hi)" = hi ]; then echo "$name"; fi; done' \
		- "${SOCKETS[@]}"
}

# bats test_tags=both
@test "the host's sockets are out of reach until named, and the sandbox's own work" {
	make_tmp_directory
	SOCKETS=("$XDG_RUNTIME_DIR/bus" ~/agent "$IN_TMP/x" "$PWD/daemon" "@paddock-test-$BASHPID")
	for name in "${SOCKETS[@]}"; do serve_echo "$name"; done
	assert_equal "$(reachable && echo ran)" ran
	for name in "${SOCKETS[@]:0:4}"; do assert_equal "$(reachable --socket "$name")" "$name"; done
	run paddock sandbox -- sh -c \
		'probe echo own | { read -r _; probe connect own hi; pkill -x probe; }'
	assert_line hi
}

# bats test_tags=both
@test "--device shows a device that is otherwise absent" {
	[ -w /dev/fuse ] || skip "this host has no /dev/fuse to pass"
	assert_refused write /dev/fuse
	assert_allowed write /dev/fuse -- --device /dev/fuse
	paddock spec --sandbox --device /dev/fuse -- probe open write /dev/fuse
	paddock run box </dev/null
}

# bats test_tags=both
@test "--pids stops a command that starts too many processes" {
	is_root && [ ! -w /sys/fs/cgroup ] && skip "root needs a cgroup for this limit"
	local script='for _ in $(seq 16); do sleep 60 & done'
	run inside "$script" --pids 17
	assert_success
	run inside "$script" --pids 4
	assert_failure
}

# bats test_tags=user
@test "a denial goes to stderr and to a report that the command cannot write" {
	run --separate-stderr inside 'curl -s http://denied.example/ >/dev/null || :
		probe write report.json forged || :' --report report.json
	assert_output EROFS
	assert_contains "$stderr" 'paddock: denied connect denied.example:80 (network is off)'
	assert_equal "$(jq -r '.operation + " " + .grant' report.json)" \
		'connect --allow-host denied.example'
}

# bats test_tags=user
@test "of a flood of denials, stderr gets the first few and the report gets all" {
	touch {1..30}.key
	run --separate-stderr inside 'cat ./*.key 2>/dev/null || :' --deny '*.key' --mount-budget 0 \
		--report ../report.json
	[ -s ../report.json ] || skip "only a view reports reads, and this host has no FUSE"
	assert_equal "$(grep -c 'denied read' <<<"$stderr") $(wc -l <../report.json)" '10 30'
	assert_contains "$stderr" 'and 20 more denials'
}

# bats test_tags=user
@test "a report is not written through a link in the workspace" {
	put ~/precious
	ln -s ~/precious report.json
	run paddock sandbox --report report.json -- true
	assert_status 125
	assert_equal "$(<~/precious)" content
}

# bats test_tags=both
@test "a bundle has a writable cache that is not an overlay, so that it can run many times at once" {
	put ~/.cache/pip/entry host
	paddock spec --sandbox --bundle ../bundle -- sh -c 'mkdir -p "$XDG_CACHE_HOME/pip"'
	assert_equal "$(jq '[.mounts[] | select(.type == "overlay")] | length' ../bundle/config.json)" 0
	paddock run --bundle ../bundle box </dev/null
}

@test "spec --sandbox writes a bundle that run confines in the same way" {
	put .env
	put key.pem
	put .env.local lifted
	paddock spec --sandbox --bundle ../bundle --deny '*.pem' --read .env.local -- \
		sh -c 'probe read .env; probe read key.pem; cat .env.local; probe write ~/x y; id -u >uid'
	run paddock run --bundle ../bundle box </dev/null
	assert_output "$(printf 'EACCES\nEACCES\nlifted\nEROFS')"
	assert_equal "$(<uid)" "$(id -u)"
}

@test "the account's own home is guarded too when HOME is another" {
	require_root "to replace /etc/passwd"
	put ../account/.ssh/id_rsa
	put ../account/notes
	put ../passwd "tester:x:$TEST_UID:$TEST_UID::$SCRATCH/account:/bin/sh"
	mount --bind ../passwd /etc/passwd
	defer umount /etc/passwd
	for launcher in as_user env; do
		run --separate-stderr $launcher paddock sandbox -- sh -c 'cat ../account/notes; probe read ../account/.ssh/id_rsa'
		assert_output "$(printf 'content\nEACCES')"
	done
}

@test "where /proc has covered entries, as in Docker, an ordinary user is told the fix" {
	require_root "to cover part of /proc"
	cover_proc
	run as_user paddock sandbox -- touch ran
	assert_status 125
	assert_output_has 'to fix: '
	refute test -e ran
}
