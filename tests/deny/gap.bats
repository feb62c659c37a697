#!/usr/bin/env bats
# The gap between the host's replacing a secret and its next mask. A stopped helper holds it open.
# REPLACEMENTS=1000 makes the long run.
# bats file_tags=both
# shellcheck disable=SC2016,SC2034,SC2154

load ../lib/deny

ROTATE='config/secret.yml was opened while the host was changing it'

replace() {
	echo "SECRET $RANDOM" >"$SCRATCH/next"
	mv "$SCRATCH/next" config/secret.yml
}

# Once a mask has been put back, the helper is watching.
await_watch() {
	echo SECRET >late.key
	becomes_denied late.key
}

stop_helper() {
	HELPER=${1:-$(helper_of "$SESSION")}
	defer eval "kill -CONT $HELPER 2>/dev/null || true"
	kill -STOP "$HELPER"
	wait_until grep -q '^State:.T' "/proc/$HELPER/status"
}

resume_helper() { kill -CONT "$HELPER"; }

# act SCRIPT: as `ask`, but without output, which would wait for the helper.
act() {
	rm -f acted
	echo "$1; touch acted; continue" >&"$QUESTIONS"
	wait_until test -e acted
}

assert_ended() {
	wait_until has_ended "$SESSION"
	refute wait "$SESSION"
	assert_contains "$(<"$SCRATCH/said")" "${1:-$ROTATE}"
	assert_contains "$(<"$SCRATCH/said")" rotate
}

assert_goes_on() {
	becomes_denied config/secret.yml
	answers 'cat notes' ordinary
	finish
	assert_equal "$(without_refusals <<<"$stderr")" ""
}

# read_in_gap DOOR CHANGE
read_in_gap() {
	use "$1" mask
	begin
	await_watch
	stop_helper
	eval "$2"
	act 'cp config/secret.yml copy'
	grep -q SECRET copy
	resume_helper
	assert_ended
}

@test "a sandbox that opens a replaced secret in the gap is ended" { read_in_gap sandbox replace; }
@test "an annotated container that does so is ended" { read_in_gap bundle replace; }

@test "so is a sandbox that opens a secret which the host removed and made again" {
	read_in_gap sandbox 'rm config/secret.yml; echo SECRET >config/secret.yml'
}

@test "so is one that renames the secret in the gap, to read it later" {
	use sandbox mask
	begin
	await_watch
	stop_helper
	replace
	act 'mv config/secret.yml kept'
	resume_helper
	assert_ended
}

@test "what it prints after that is not passed on" {
	use sandbox mask
	begin
	await_watch
	stop_helper
	replace
	act 'cat config/secret.yml'
	resume_helper
	assert_ended
	refute grep SECRET <&"$ANSWERS"
}

@test "a command that has ended before the helper looks is reported all the same" {
	use sandbox mask
	begin
	await_watch
	stop_helper
	replace
	act 'cp config/secret.yml copy'
	echo exit >&"$QUESTIONS"
	wait_until eval '[ "$(pgrep -P "$SESSION" -r R,S,D)" = "" ]'
	resume_helper
	assert_ended
}

@test "a busy sandbox goes on when sed, git or a rename replaces a secret" {
	use sandbox mask
	make_repository
	git add config
	git commit -qm config
	for change in replace 'sed -i s/SECRET/OTHER/ config/secret.yml' 'git checkout -q config' \
		'sed s/SECRET/OTHER/ config/secret.yml >config/next; mv config/next config/secret.yml' \
		'rm config/secret.yml; echo SECRET >config/secret.yml'; do
		begin
		await_watch
		stop_helper
		eval "$change"
		act 'cat config/notes >/dev/null'
		resume_helper
		assert_goes_on
	done
}

@test "a busy sandbox goes on when the host reads a secret that has its mask" {
	use sandbox mask
	spoil_libfuse # or the mask would wait for the helper
	begin
	await_watch
	stop_helper
	cat config/secret.yml
	act 'probe read config/secret.yml >/dev/null'
	resume_helper
	assert_goes_on
}

# From outside, so that nothing in the sandbox wakes.
is_masked() {
	local init
	init=$(pgrep -P "$SESSION" | grep -vx "$(helper_of "$SESSION")" | head -1)
	grep -qsF "/$1 " "/proc/$init/mountinfo"
}

@test "a sleeping sandbox goes on when the host's own tools open a secret in the gap" {
	use sandbox mask
	paddock --debug --log "$SCRATCH/log" sandbox "${OPTIONS[@]}" -- sleep 1000 2>"$SCRATCH/said" 3>&- 4>&- &
	SESSION=$!
	defer end_process $SESSION
	wait_until grep -qs 'is asleep' "$SCRATCH/log"
	stop_helper
	replace
	cat config/secret.yml
	resume_helper
	wait_until is_masked config/secret.yml
	echo SECRET >late.key
	wait_until is_masked late.key
	refute grep rotate "$SCRATCH/said" "$SCRATCH/log"
}

@test "a new secret where only the host can write ends a sandbox that opens it in the gap" {
	echo SECRET >~/.pgpass
	use sandbox mask
	begin
	await_watch
	stop_helper
	echo SECRET >~/.netrc
	act 'cp ~/.netrc copy'
	resume_helper
	assert_ended '.netrc was opened'
}

@test "a new secret in the workspace may be the command's own, so an open in the gap is only told" {
	use sandbox mask
	begin
	await_watch
	stop_helper
	echo SECRET | tee new.key >unread.key
	act 'cp new.key copy'
	resume_helper
	becomes_denied new.key
	becomes_denied unread.key
	finish
	assert_contains "$stderr" 'the new file new.key was opened before it was masked'
	refute grep "new file unread" <<<"$stderr"
}

named() { paddock sandbox --name day "${OPTIONS[@]}" "$@"; }

helpers() { pgrep -x paddock-helper -u "$EUID" | while read -r pid; do
	! grep -qzF -- "$SCRATCH" "/proc/$pid/cmdline" || echo "$pid"
done; }

stop_helpers() { for pid in $(helpers); do stop_helper "$pid"; done; }
resume_helpers() { for pid in $(helpers); do kill -CONT "$pid"; done; }

is_at_rest() { [ "$(pgrep -P "$(paddock state day | jq .pid)" | xargs -r -n1 pgrep -P)" = "" ]; }

@test "an idle named sandbox goes on when the host's own tools open a secret in the gap" {
	use sandbox mask
	local session
	session=$(named -- readlink /proc/self/ns/pid /proc/self/ns/net)
	wait_until is_at_rest
	stop_helpers
	replace
	cat config/secret.yml
	resume_helpers
	run named -- readlink /proc/self/ns/pid /proc/self/ns/net
	assert_output "$session"
}

@test "a job in an older tree ends its named sandbox, and the next command says why" {
	use sandbox mask
	mkfifo go
	named -- sh -c '(read -r _ <go; cp config/secret.yml copy; sleep 1000) >/dev/null 2>&1 &'
	named --deny other -- true
	stop_helpers
	replace
	echo >go
	wait_until grep -qs SECRET copy
	resume_helpers
	wait_until eval '[ -z "$(helpers)" ]'
	run --separate-stderr named -- cat notes
	assert_output ordinary
	assert_contains "$stderr" "$ROTATE"
	run --separate-stderr named -- cat notes
	assert_equal "$stderr" ""
}

@test "under a polling command, no replacement is read without a word, and none is printed" {
	use sandbox mask
	local left=${REPLACEMENTS:-15} endings=0
	while ((left > 0)); do
		prepare_launch 'exec probe poll config/secret.yml SECRET'
		: >"$SCRATCH/printed"
		"${LAUNCH[@]}" </dev/null >"$SCRATCH/printed" 2>"$SCRATCH/said" 3>&- 4>&- &
		SESSION=$!
		wait_until grep -q polling "$SCRATCH/printed"
		while ((left > 0)) && ! has_ended "$SESSION"; do
			replace
			left=$((left - 1))
			wait_until eval 'has_ended "$SESSION" || is_masked config/secret.yml'
		done
		kill "$SESSION" 2>/dev/null || true
		wait "$SESSION" && fail "the command read the secret, and nothing was said"
		assert_equal "$(<"$SCRATCH/printed")" polling
		! grep -q "$ROTATE" "$SCRATCH/said" || endings=$((endings + 1))
	done
	echo "# ${REPLACEMENTS:-15} replacements, $endings endings" >&3
}
