#!/usr/bin/env bats
# Calls that fail and processes that die. FAULTS=all takes every call instead of a sample.
# bats file_tags=both
# shellcheck disable=SC2016,SC2154

load helpers
load faults

assert_confined() {
	assert_equal "$(grep -c '^may not' <<<"$EXPECTED")" 8
	assert_contains "$EXPECTED" $'may read line <notes\n'
	assert_contains "$EXPECTED" $'may : >>notes\n'
	assert_contains "$EXPECTED" $'NoNewPrivs:\t1\nSeccomp:\t2'
}

# disturb_run|disturb_sandbox ACTION CHECK
disturb_run() {
	make_witness
	make_agent_bundle sh witness
	note_baseline paddock run box
	assert_confined
	each_call "$1" 8 "breaches; paddock delete --force box; $2" paddock run box
}

disturb_sandbox() {
	make_witness
	note_baseline paddock sandbox -- sh witness
	assert_confined
	each_call "$1" 8 "breaches; $2" paddock sandbox -- sh witness
}

# If it is a call of the tidying itself that fails, the next sandbox finishes the job.
AFTER_FAILURE='[ -z "$(leftovers)" ] || [ "$output" != "$EXPECTED" ] || "${@:3}" >/dev/null; leftovers'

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

@test "delete --force that fails midway forgets nothing that is still running" {
	make_bundle sleep 608
	note_baseline true
	start_container box
	each_call fail 10 'paddock delete --force box; leftovers; pgrep -f "^sleep 608"
		paddock run --detach box </dev/null &>/dev/null' paddock delete --force box
}

# fill DIRECTORY: makes it a small file system, with no block or inode to spare.
fill() {
	local number=0
	mount --mkdir -t tmpfs -o size=64k,nr_inodes=32,mode=700 tmpfs "$1"
	[ -z "${2-}" ] || cp -a "$2/." "$1"
	cat /dev/zero >"$1/@full" 2>/dev/null || :
	while [ -n "${2-}" ] && touch "$1/@$((number += 1))" 2>/dev/null; do :; done
}

@test "with no room for its state, a container is refused and leaves nothing" {
	require_root "to mount a small file system"
	make_bundle echo ran
	fill "$SCRATCH/state"
	run paddock --root "$SCRATCH/state" run box
	assert_failure
	assert_output_has "no space left on device"
	assert_equal "$(ls "$SCRATCH/state")" @full
	rm "$SCRATCH/state/@full"
	run paddock --root "$SCRATCH/state" run box
	assert_output ran
}

@test "with no room for caches or in the workspace, a sandbox still has its whole policy" {
	require_root "to mount a small file system"
	make_witness
	note_baseline paddock sandbox -- sh witness
	cp -a . "$SCRATCH/copy"
	fill "$SCRATCH/work" "$SCRATCH/copy"
	fill "$XDG_CACHE_HOME"
	fill "$STATE_ROOT/@filters"
	cd "$SCRATCH/work"
	assert_equal "$(paddock sandbox -- sh witness <"$SCRATCH/stdin")" "$EXPECTED"
}

@test "a runtime directory that another user made first is not used" {
	require_root "to act as two users"
	make_bundle true
	mkdir -m 755 "$SCRATCH/theirs" "$SCRATCH/victim"
	ln -s "$SCRATCH/victim" "$SCRATCH/theirs/@filters"
	mv "$SCRATCH/theirs" "$XDG_RUNTIME_DIR/paddock"
	chown -hR 4343 "$XDG_RUNTIME_DIR/paddock"
	run as_user paddock sandbox -w "$SCRATCH/work" -- true
	assert_success
	assert_equal "$(ls "$SCRATCH/victim")" ""
	run as_user paddock delete --force box
	assert_output_has "belongs to uid 4343"
	rm -r "$XDG_RUNTIME_DIR/paddock"
	as_user paddock delete --force box
}

@test "a container's directory that others can write is not believed" {
	make_bundle true
	paddock run --keep box
	chmod g+w "$STATE_ROOT/box"
	run paddock delete --force box
	assert_output_has "is not private"
	chmod g-w "$STATE_ROOT/box"
	paddock delete box
}

@test "a mount point 2,000 directories deep is made" {
	make_bundle echo ran
	edit_config '.mounts += [{destination: ("/dev/shm" + "/d" * 2000), type: "tmpfs"}]'
	run paddock run box
	assert_output ran
}
