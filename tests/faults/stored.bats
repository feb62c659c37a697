#!/usr/bin/env bats
# Records and caches that are damaged, out of date or another's, and no room to write them.
# bats file_tags=both

load ../lib/helpers
load ../lib/faults

DAMAGES=(empty halved zeroed noise)

# damage HOW FILE
damage() {
	local size
	size=$(stat -c %s "$2")
	case $1 in
	empty) : >"$2" ;;
	halved) truncate -s $((size / 2)) "$2" ;;
	zeroed) head -c "$size" /dev/zero >"$2" ;;
	noise) yes $'\x7f\xff\x01' | head -c "$size" | dd of="$2" bs=16 seek=1 status=none ;;
	esac
}

# edit_record ID FILTER
edit_record() {
	local edited
	edited=$(jq "$2" "$STATE_ROOT/$1/state.json")
	echo "$edited" >"$STATE_ROOT/$1/state.json"
}

@test "a damaged record is named, hides no other container, and can be deleted" {
	make_bundle true
	paddock --cgroup-manager disabled run --keep sound
	for how in "${DAMAGES[@]}"; do
		paddock --cgroup-manager disabled run --keep box
		damage "$how" "$STATE_ROOT/box/state.json"
		run paddock state box
		assert_failure
		assert_output_has box/state.json
		run --separate-stderr paddock list -q
		assert_output sound
		assert_contains "$stderr" box/state.json
		paddock delete --force box
		refute test -e "$STATE_ROOT/box"
	done
}

@test "with its stored config damaged, a container takes no exec, and is still removed whole" {
	make_bundle sleep 611
	note_baseline true
	start_container box
	paddock exec box true
	damage halved "$STATE_ROOT/box/config.json"
	run paddock exec box echo ran
	assert_failure
	assert_output_has box/config.json
	paddock delete --force box
	refute pgrep -f '^sleep 611'
	assert_equal "$(leftovers)" ""
}

@test "a record that is another container's gives no hold on that container" {
	make_bundle sleep 600
	start_container box
	cp -a "$STATE_ROOT/box" "$STATE_ROOT/copy"
	run paddock kill copy KILL
	assert_failure
	assert_output_has copy/state.json
	paddock delete --force copy
	refute test -e "$STATE_ROOT/copy"
	paddock exec box true
}

@test "a later release's record is neither misread nor thrown away" {
	make_bundle sleep 600
	start_container box
	edit_record box '.version = 2'
	run paddock delete --force box
	edit_record box '.version = 1'
	assert_failure
	assert_output_has "use a newer paddock"
	has_status box running
}

@test "a named sandbox whose pids have gone to another process is made again, and that one lives" {
	paddock sandbox --name day -- true
	local pid helper
	pid=$(container_field day pid) helper=$(jq .keeper.pid "$STATE_ROOT/day/state.json")
	paddock kill day KILL
	wait_until eval "[ ! -e /proc/$pid/ns/net ] && [ ! -e /proc/$helper/cwd ]"
	background sleep 600
	local other=$!
	edit_record day ".init.pid = $other | .keeper.pid = $other | (.init, .keeper).startTime -= 1"
	has_status day stopped
	run paddock exec day echo ran
	assert_failure
	run paddock sandbox --name day -- echo ran
	assert_output ran
	kill -0 "$other"
}

@test "a named sandbox whose stored policy is damaged is replaced, not joined" {
	paddock sandbox --name day -- true
	local pid
	pid=$(container_field day pid)
	paddock sandbox --name day -- true
	assert_equal "$(container_field day pid)" "$pid"
	damage halved "$STATE_ROOT/day/policy"
	paddock sandbox --name day -- true
	refute test "$(container_field day pid)" = "$pid"
}

# Adds a line that only the agent's filter gives, and enough directories for an index.
make_cached_witness() {
	make_witness
	sed -i '$i probe syscall unshare 0x10000000' witness
	mkdir -p many/{1..200}
	echo SECRET >many/7/.env
	sed -i '$i may "read line <many/7/.env"' witness
	note_baseline paddock sandbox -- sh witness
	assert_contains "$EXPECTED" $'EPERM\nmay not read line <many/7/.env'
	wait_until eval 'same_as_baseline && compgen -G "$XDG_CACHE_HOME/paddock/index/*"'
}

@test "a damaged index or filter cache changes no policy" {
	make_cached_witness
	for how in "${DAMAGES[@]}"; do
		for file in "$XDG_CACHE_HOME"/paddock/index/* "$STATE_ROOT"/@filters/*; do damage "$how" "$file"; done
		same_as_baseline
	done
}

@test "another workspace's index, and another profile's filter, change no policy" {
	make_cached_witness
	local ours=("$XDG_CACHE_HOME"/paddock/index/*) filters=("$STATE_ROOT"/@filters/*) file
	rm "${ours[@]}" "${filters[@]}"
	make_bundle true
	edit_config '.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW",
		syscalls: [{names: ["acct"], action: "SCMP_ACT_ERRNO"}]}'
	paddock run box
	mv "$STATE_ROOT"/@filters/* "$SCRATCH/filter"
	mkdir -p "$SCRATCH"/other/many/{1..200}
	cd "$SCRATCH/other"
	wait_until eval 'paddock sandbox -- true && mv "$XDG_CACHE_HOME"/paddock/index/* "$SCRATCH/index"'
	for file in "${ours[@]}"; do cp "$SCRATCH/index" "$file"; done
	for file in "${filters[@]}"; do cp "$SCRATCH/filter" "$file"; done
	cd "$SCRATCH/work"
	same_as_baseline
}

# small DIRECTORY OPTIONS: makes it a tmpfs.
small() { mount --mkdir -t tmpfs -o "mode=700,$2" tmpfs "$1"; }

# fill DIRECTORY [CONTENT]: makes it a file system with no block to spare, or with content no inode.
fill() {
	local number=0
	small "$1" size=64k,nr_inodes=256
	[ -z "${2-}" ] || cp -a "$2/." "$1"
	cat /dev/zero >"$1/@full" 2>/dev/null || :
	while [ -n "${2-}" ] && true 2>/dev/null >"$1/@$number"; do number=$((number + 1)); done
}

# with_growing_room size|nr_inodes UNIT ARGUMENT...: runs paddock until its state fits.
with_growing_room() {
	local room
	for room in {1..40}; do
		small "$SCRATCH/state" "$1=$((room * $2))"
		run paddock --root "$SCRATCH/state" "${@:3}"
		[ "$status" != 0 ] || break
		assert_output_has "no space left on device"
		assert_output_lacks ran
		assert_equal "$(ls "$SCRATCH/state")" ""
		umount -l "$SCRATCH/state"
		assert_equal "$(leftovers)" ""
	done
	assert_line ran
	((room > 1)) || assert_output_has "for want of space"
	paddock --root "$SCRATCH/state" delete --force box
	umount -l "$SCRATCH/state"
}

@test "wherever the room for its state ends, a container is refused, a named sandbox runs, and nothing is left" {
	require_root "to mount a small file system"
	make_bundle echo ran
	cd "$SCRATCH/work"
	note_baseline true
	for limit in "size 4096" "nr_inodes 1"; do
		# shellcheck disable=SC2086
		with_growing_room $limit run --bundle "$BUNDLE" box
		# shellcheck disable=SC2086
		with_growing_room $limit sandbox --name box -- echo ran
	done
}

@test "with no room for caches or in the workspace, a sandbox still has its whole policy" {
	require_root "to mount a small file system"
	make_cached_witness
	cp -a . "$SCRATCH/copy"
	fill "$SCRATCH/work" "$SCRATCH/copy"
	fill "$XDG_CACHE_HOME"
	fill "$STATE_ROOT/@filters"
	cd "$SCRATCH/work"
	same_as_baseline
	same_as_baseline
	assert_equal "$(find "$XDG_CACHE_HOME" "$STATE_ROOT/@filters" -type f ! -name @full)" ""
}

@test "a command that fills the disk still leaves no new protected file in force" {
	require_root "to mount a small file system"
	small "$SCRATCH/work" size=64k,nr_inodes=32
	cd "$SCRATCH/work"
	run paddock sandbox -- sh -c 'echo x >draft; cat /dev/zero >full
		for n in $(seq 40); do true >f$n; done; mv draft .mcp.json; echo ran'
	assert_line ran
	refute test -e .mcp.json
	test -s full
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

@test "under a small ulimit -f, a sandbox starts without its caches, and masks a larger file" {
	mkdir -p tree/{1..2000}
	truncate -s 1G .env
	echo ordinary >notes
	can_be_indexed() { [ "$(find tree -maxdepth 0 -newerct '-0.1 seconds')" = "" ]; }
	wait_until can_be_indexed
	run --separate-stderr bash -c 'ulimit -f 32; paddock sandbox -- sh -c "probe read .env; cat notes; ulimit -f" | cat'
	assert_output $'EACCES\nordinary\n64'
}
