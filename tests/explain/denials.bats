#!/usr/bin/env bats
# A command is told what the sandbox caused, and nothing else.
# bats file_tags=user
load ../lib/helpers
load ../lib/sandbox

furnish() {
	OUT=$SCRATCH/out
	export OUT
	make_repository
	put .env true
	put "$OUT/file"
	put hello.c 'int main(void) { return 0; }'
}

# caused OPERATION TARGET SCRIPT [OPTION...]: that is the one report, and its grant is enough.
caused() {
	local grant
	run paddock sandbox "${@:4}" --report "$SCRATCH/report" -- sh -ec "$3"
	assert_failure
	assert_output_has "paddock: denied $1 "
	# shellcheck disable=SC2053 # the target may be a pattern
	[[ $(jq -r '.operation + " " + .target' "$SCRATCH/report") == "$1 "$2 ]] ||
		fail_run "expected only: $1 $2"
	eval "grant=($(jq -r .grant "$SCRATCH/report"))"
	run inside "$3" "${@:4}" "${grant[@]}"
	assert_success
}

# ordinary SCRIPT [OPTION...]
ordinary() {
	run paddock sandbox "${@:2}" --report "$SCRATCH/report" -- sh -ec "$1"
	assert_failure
	assert_output_lacks 'paddock:'
	assert_equal "$(<"$SCRATCH/report")" ''
}

@test "shell tools: the report names the cause, and its grant is enough" {
	furnish
	put "$HOME/.aws/credentials"
	put 'my app/.env.local'
	make_tmp_directory
	put "$IN_TMP/input"
	caused read .env 'cat .env'
	caused read .env 'cp .env copy'
	caused read .env '. ./.env'
	caused read .env 'tar -cf all.tar a .env'
	caused read .env 'perl -e "open F, q(.env) or die qq(.env: \$!)"'
	caused read 'my app/.env.local' 'grep -r content "my app"'
	caused read 'my app/.env.local' 'cd "my app"; head .env.local'
	caused read "$HOME/.aws/credentials" 'sort ~/.aws/credentials'
	caused read "$IN_TMP/input" "wc $IN_TMP/input"
	caused write .env 'echo more >>.env'
	caused write "$OUT/new" 'cp a $OUT/new'
	caused write "$OUT/sed*" 'sed -i s/c/d/ $OUT/file'
	caused write "$OUT/made" 'mkdir -p $OUT/made/deep'
	caused write "$OUT/linked" 'ln -s /etc/passwd $OUT/linked'
	caused write "$OUT/file" 'rm $OUT/file'
	caused write notes 'touch notes' --read-only
	caused write more 'echo text >more' --read-only
	caused read /dev/fuse "head -c0 /dev/fuse"
}

@test "git, make, gcc and curl: the same" {
	require_command make gcc curl
	furnish
	put sub/Makefile $'all:\n\t@cat ../.env'
	caused write "$OUT/clone" 'git clone -q . $OUT/clone'
	caused write .git/index.lock 'git add hello.c' --read-only
	caused read .env 'make -C sub >&2'
	caused write "$OUT/hello" 'gcc -o $OUT/hello hello.c'
	caused read .env 'gcc -fdiagnostics-color=always -E -include .env hello.c'
	caused write "$OUT/a-name-that-is-long-enough-to-make-curl-wrap-it" \
		'curl --no-progress-meter -o $OUT/a-name-that-is-long-enough-to-make-curl-wrap-it file://$PWD/a'
}

@test "Python and pip: the same" {
	furnish
	put dep/dep.py
	put dep/dep-1.dist-info/METADATA $'Metadata-Version: 2.1\nName: dep\nVersion: 1'
	put dep/dep-1.dist-info/WHEEL $'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any'
	: >dep/dep-1.dist-info/RECORD
	(cd dep && python3 -m zipfile -c ../dep-1-py3-none-any.whl ./*)
	caused read .env 'python3 -c "open(\".env\")"'
	caused write "$OUT/copy" 'python3 -c "import shutil; shutil.copy(\"a\", \"$OUT/copy\")"'
	caused write "$OUT/site" 'python3 -m pip install -q --no-index --target $OUT/site dep-1-*.whl'
}

@test "node and npm: the same" {
	require_command node npm
	furnish
	put package.json '{"name": "app", "version": "1.0.0"}'
	caused read .env 'node -e "fs.readFileSync(\".env\")"'
	caused read .env 'npm pack --offline --no-update-notifier'
}

@test "an ordinary failure gets no report" {
	require_command make gcc curl
	furnish
	put locked
	put "$OUT/locked"
	put sub/.env
	mkdir "$OUT/closed"
	chmod 000 locked "$OUT/locked" sub/.env
	chmod 555 "$OUT/closed"
	put broken.c '#include "missing.h"'
	ordinary 'cat locked'
	ordinary 'cat $OUT/locked'
	ordinary 'cat sub/.env'
	ordinary 'cp a $OUT/locked'
	ordinary 'touch $OUT/closed/new'
	ordinary 'touch /usr/new'
	ordinary 'cat missing'
	ordinary 'cat .env.missing'
	ordinary 'cat /tmp/missing-everywhere /dev/missing'
	ordinary 'cp a $OUT/missing/new'
	ordinary './a'
	ordinary '$OUT/file'
	ordinary 'no-such-program .env || false'
	ordinary 'echo "FAIL: .env has no PORT" >&2; false'
	ordinary 'echo "ERROR: Read-only file system" >&2; false' --read-only
	ordinary 'ls -l .env >&2; cat locked'
	ordinary 'rmdir .git'
	ordinary 'gcc -c broken.c'
	ordinary 'make nothing'
	ordinary 'git checkout nowhere'
	ordinary 'tar -xf a'
	ordinary 'curl -sS file://$PWD/missing'
	ordinary 'python3 -c "open(\"locked\")"'
	ordinary 'python3 -c "assert open(\"a\").read() == \".env\""'
}

# bats file_tags=both
# reported SCRIPT [OPTION...]: it succeeds. Leaves each report's operation, target and grant in $output.
reported() {
	run -0 paddock sandbox "${@:2}" --report "$SCRATCH/report" -- sh -c "$1"
	run jq -r '"\(.operation) \(.target) \(.grant)"' "$SCRATCH/report"
}

@test "a refused file is reported once, whatever the status and wherever the output goes" {
	local options
	make_repository
	put master.key hunter2
	put ~/.aws/credentials hunter3
	for options in '' '--mount-budget 0' '--name day' '--name day --mount-budget 0'; do
		# shellcheck disable=SC2086
		set -- $options
		reported 'cat master.key 2>&1 | tail; cat master.key; true' "$@"
		assert_output 'read master.key --read master.key'
		reported 'cat master.key 2>/dev/null; echo done' "$@"
		assert_output 'read master.key --read master.key'
		reported 'exec 2>/dev/null; cat ~/.aws/credentials; ls ~/.aws; true' "$@"
		assert_output "read $HOME/.aws/credentials --read $HOME/.aws/credentials
read $HOME/.aws --read $HOME/.aws"
		reported "exec 2>$([ $EUID = 0 ] && echo '&2' || echo /dev/null); (echo new >master.key); true" "$@"
		assert_output 'write master.key --write master.key'
		reported 'cat master.key ~/.aws/credentials && echo hunter2 >master.key' "$@" --write master.key --read ~/.aws/credentials
		assert_output ''
	done
}

@test "so is a tracked one, one that has moved, and one that the host makes while the command runs" {
	put app/.env.local true
	put private/notes
	put plan.txt
	put .cursorignore $'private/\nplan.txt\n*.late\n.env.local'
	put .gitignore .env.local
	make_repository
	reported 'git status --short; git diff'
	assert_output ''
	reported 'cat plan.txt private/notes 2>/dev/null; true'
	assert_output $'read plan.txt null\nread private/notes null'
	reported 'mv app "my app"; cat "my app/.env.local" 2>/dev/null; true'
	assert_output 'read my app/.env.local null'
	{ wait_until test -e started && put new.late; } 3>&- &
	reported 'touch started; until grep -q new.late /proc/self/mountinfo; do sleep 0.05; done; cat new.late 2>/dev/null; true'
	assert_output 'read new.late null'
}

@test "a command that meets no denial gets no report, whatever it prints" {
	make_repository
	put master.key
	put ~/.aws/credentials
	reported 'ls -la . ~; stat master.key ~/.aws; du -s .; git status; cat ~/.aws/absent; true'
	assert_output ''
	reported 'echo "cat: master.key: Permission denied" >&2'
	assert_output ''
}

@test "an error's text names more than a masked directory can, and serves where no mask can tell" {
	put ~/.aws/sso/cache/token
	put master.key
	reported 'cat ~/.aws/sso/cache/token 2>/dev/null; true'
	assert_output "read $HOME/.aws/sso --read $HOME/.aws/sso"
	reported 'cat ~/.aws/sso/cache/token' --read ~/.aws/sso
	reported 'cat ~/.aws/sso/cache/token; true'
	assert_output "read $HOME/.aws/sso/cache/token --read $HOME/.aws/sso/cache/token"
	spoil_libfuse
	reported 'cat master.key; true'
	assert_output 'read master.key --read master.key'
}

@test "commands that run side by side each get their own refusals, and the next gets a job's" {
	put master.key
	put sub/master.key
	paddock sandbox --name day -- sh -c 'cat sub/master.key 2>/dev/null; touch started
		until test -e over; do sleep 0.05; done' 2>../first 3>&- &
	local first=$!
	wait_until test -e started
	reported 'cat master.key 2>/dev/null; true' --name day
	assert_output 'read master.key --read master.key'
	touch over
	wait $first
	assert_equal "$(grep -o 'to allow.*' ../first)" 'to allow: --read sub/master.key'
	reported '(until test -e go; do sleep 0.05; done; cat master.key; touch tried) >/dev/null 2>&1 &' --name day
	touch go
	wait_until test -e tried
	put new/master.key # which needs a new plan
	run -0 paddock sandbox --name day -- true
	assert_output_matches '^paddock: denied read master.key to a background job .*--read master.key$'
}

@test "no grant is as wide as the home" {
	put ~/old
	caused write "$HOME/notes.txt" 'echo text >~/notes.txt'
	assert_equal "$(jq -r .grant "$SCRATCH/report") $(<~/notes.txt)" "--write $HOME/notes.txt text"
	caused write "$HOME/.tool" 'mkdir -p ~/.tool/cache && touch ~/.tool/cache/entry'
	assert_equal "$(jq -r .grant "$SCRATCH/report") $(ls ~/.tool/cache)" "--write $HOME/.tool/ entry"
	reported 'rm ~/old; touch ~/../beside; true'
	assert_output "write $HOME/old null"$'\n'"write $SCRATCH/beside null"
	run inside 'touch ~/other' --write ~/unused --write ~/unused-too/
	assert_failure
	assert_equal "$(ls ~)" $'notes.txt\nold'
}

@test "each denial is reported once, behind a mask, in a view and in a named sandbox" {
	local options expected='paddock: denied read .env (rule ".env", built-in defaults); to allow: --read .env'
	put .env
	for options in '' '--mount-budget 0' '--name day' '--name day'; do
		# shellcheck disable=SC2086
		run inside 'cat .env .env ./.env' $options
		assert_equal "$(grep paddock: <<<"$output")" "$expected"
	done
}

@test "a denied program is reported" {
	put tool.key '#!/bin/sh'
	chmod +x tool.key
	run -126 paddock sandbox --deny '*.key' -- ./tool.key
	assert_line 'paddock: denied read tool.key (rule "*.key", command line)'
}

@test "output stays exact and in order, and an error at either end of much is found" {
	put .env
	put .env.local
	head -c 3000000 /dev/urandom >noise
	local script='cat .env || :; cat noise; echo out; cat noise >&2; echo; cat .env.local'
	refute inside "$script" --report ../report &>../got
	{ echo 'cat: .env: Permission denied' && cat noise && echo out && cat noise; } >../expected
	cmp -n "$(stat -c %s ../expected)" ../expected ../got
	assert_equal "$(jq -r .target ../report)" $'.env\n.env.local'
}

@test "explain reads the same from a log" {
	put .env
	put 'sub/.env.ü'
	printf '\xef\xbb\xbfstart\r\n%s\r\n%s\r\n%s' 'open .env: permission denied' \
		'java.io.FileNotFoundException: .env (Permission denied)' \
		'x.rb:1: Permission denied @ rb_sysopen - sub/.env.ü (Errno::EACCES)' >log
	run paddock explain --json <log
	assert_status 1
	assert_equal "$(jq -r .grant <<<"$output")" $'--read .env\n'"--read 'sub/.env.ü'"
	run paddock explain --read .env --read sub/.env.ü <log
	assert_success
}

@test "why and explain work inside a sandbox too" {
	put .env
	run inside 'cat .env 2>&1 | paddock explain || paddock why read .env || true'
	assert_equal "$(grep -c '^denied read .env' <<<"$output")" 2
}
