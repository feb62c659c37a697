#!/usr/bin/env bats
# Calls that fail and processes that die. FAULTS=all takes every call instead of a sample.
# bats file_tags=both
# shellcheck disable=SC2016,SC2154

load ../lib/helpers
load ../lib/faults

assert_confined() {
	assert_equal "$(grep -c '^may not' <<<"$EXPECTED")" 8
	assert_contains "$EXPECTED" $'may read line <notes\n'
	assert_contains "$EXPECTED" $'may : >>notes\n'
	assert_contains "$EXPECTED" $'NoNewPrivs:\t1\nSeccomp:\t2'
}

# disturb_run|disturb_sandbox ACTION CHECK [OPTION...]
disturb_run() {
	make_witness
	make_agent_bundle sh witness
	note_baseline paddock run box
	assert_confined
	each_call "$1" 8 "breaches; paddock delete --force box; $2" paddock run box
}

disturb_sandbox() {
	make_witness
	note_baseline paddock sandbox "${@:3}" -- sh witness
	assert_confined
	each_call "$1" 8 "${EXCUSE-} breaches; $2" paddock sandbox "${@:3}" -- sh witness
}

# If it is a call of the tidying itself that fails, the next sandbox finishes the job.
AFTER_FAILURE='[ -z "$(leftovers)" ] || [ "$output" != "$EXPECTED" ] ||
	{ "${@:3}" 2>&1 >/dev/null | without_refusals; paddock delete --force box; }; leftovers'

@test "whichever call fails, run gives the whole policy or nothing, and leaves nothing" {
	disturb_run fail "$AFTER_FAILURE"
}

@test "whichever call fails, sandbox gives the whole policy or nothing, and leaves nothing" {
	disturb_sandbox fail "$AFTER_FAILURE"
}

@test "wherever one of run's processes is killed, the policy holds and nothing is left" {
	disturb_run kill leftovers
}

@test "wherever one of sandbox's processes is killed, the policy holds and nothing is left" {
	disturb_sandbox kill leftovers
}

# The helper then has all its threads. Nothing connects to the host.
BUSY_HELPER=(--mount-budget 0 --allow-host site.test)

# A view that fails may refuse what is allowed, but never the reverse.
VIEW_MAY_REFUSE='output=$(sed -E "s/^may not (.*notes)$/may \1/" <<<"$output");'

@test "whichever call fails, a view and a filtered network give the whole policy or nothing" {
	EXCUSE=$VIEW_MAY_REFUSE disturb_sandbox fail "$AFTER_FAILURE" "${BUSY_HELPER[@]}"
}

@test "wherever a process is killed, a view and a filtered network hold and leave nothing" {
	EXCUSE=$VIEW_MAY_REFUSE disturb_sandbox kill leftovers "${BUSY_HELPER[@]}"
}

@test "if the kernel does not take a view's answer, the sandbox ends and does not hang" {
	require_command strace
	allow_tracer
	touch file
	local command=(paddock sandbox --mount-budget 0 -- sh -c 'for _ in $(seq 50); do : >>file; done')
	run strace -fo /dev/null -e trace=writev -e inject=writev:error=ENOMEM:when=30 "${command[@]}"
	assert_status 125
	assert_output_has helper
	strace -fo /dev/null -e trace=writev "${command[@]}"
}

# disturb_named ACTION [SAMPLE]. An attempt lasts until the sandbox has been idle for its second.
disturb_named() {
	local command=(paddock sandbox --name box --idle 1s -- sh witness)
	make_witness
	note_baseline eval '"${command[@]}"; paddock delete box'
	assert_confined
	each_call "$1" "${2:-2}" "breaches; paddock delete --force box; $AFTER_FAILURE" "${command[@]}"
}

@test "whichever call fails, a named sandbox gives the whole policy or nothing" { disturb_named fail; }
@test "wherever a named sandbox's process is killed, the policy holds" { disturb_named kill; }

@test "an init that cannot close its streams or report the status holds up nothing" {
	# Each close_range and sendmsg that follows its vfork.
	PICK='$3 == 58 { init[$1] } $1 in init && ($3 == 436 || $3 == 46)' disturb_named fail all
}

@test "output that paddock fails to read is not lost in silence" {
	make_witness
	note_baseline paddock sandbox -- echo said
	# The runtime's reads after its first poll.
	PICK='$1 == 0 { polled += $3 == 7; if (polled && $3 == 0) print }' \
		each_call fail 8 breaches paddock sandbox -- echo said
}

# disturb_detached ACTION. The status is not the program's, so it says nothing of the output.
disturb_detached() {
	make_witness
	make_agent_bundle sh witness
	note_baseline paddock run box
	assert_confined
	each_call "$1" 6 "status=1 breaches; paddock delete --force box; $2" paddock run --detach box
}

@test "whichever call fails, a detached container has the whole policy or does not run" {
	disturb_detached fail "$AFTER_FAILURE"
}

@test "wherever a detached container's process is killed, the policy holds and nothing is left" {
	disturb_detached kill leftovers
}

@test "whichever call of exec fails, its program has the whole policy or does not run" {
	make_witness
	sed -i '/-lt 9/d' witness
	make_agent_bundle sleep 600
	start_container box
	note_baseline paddock exec box sh witness
	assert_contains "$EXPECTED" "may not read line <.env"
	each_call fail 8 'breaches; leftovers' paddock exec box sh witness
	has_status box running
}

@test "delete --force that fails midway forgets nothing that is still running" {
	make_bundle sleep 608
	note_baseline true
	start_container box
	each_call fail 10 'paddock delete --force box; leftovers; pgrep -f "^sleep 608"
		paddock run --detach box </dev/null &>/dev/null' paddock delete --force box
}

@test "however few descriptors there are, a sandbox has the whole policy or does not run" {
	make_witness
	sed -i '1a ulimit -Sn 64' witness
	note_baseline paddock sandbox -- sh witness
	for limit in $(seq 8 2 40) 1024; do
		run --separate-stderr prlimit --nofile="$limit:1024" paddock sandbox -- sh witness <"$SCRATCH/stdin" 3>&- 4>&-
		[ "$status" = 0 ] || assert_contains "$stderr" "too many open files"
		assert_equal "$limit: $(breaches; leftovers)" "$limit: "
	done
	assert_success
}

@test "a mount point 2,000 directories deep is made" {
	make_bundle echo ran
	edit_config '.mounts += [{destination: ("/dev/shm" + "/d" * 2000), type: "tmpfs"}]'
	run paddock run box
	assert_output ran
}
