#!/usr/bin/env bats
# Hosts that lack something, and very large configs.
# bats file_tags=both
# shellcheck disable=SC2016,SC2154

load helpers
load faults

# refusing CALLS ERRNO PROGRAM...: as on a host whose kernel or seccomp profile refuses them.
refusing() {
	require_command strace
	allow_tracer
	strace -f -o /dev/null -e "trace=$1" -e "inject=$1:error=$2" "${@:3}"
}

assert_told_the_fix() {
	assert_status "$1"
	assert_output_has "to fix: $2"
	refute test -e "$SCRATCH/work/ran"
}

@test "without Landlock a plain bundle runs, and an agent policy is refused with the fix" {
	run refusing landlock_create_ruleset ENOSYS paddock sandbox -- touch ran
	assert_told_the_fix 125 "boot Linux 5.19"
	make_agent_bundle touch ran
	run refusing landlock_create_ruleset EOPNOTSUPP paddock run box
	assert_told_the_fix 1 "boot Linux 5.19"
	edit_config 'del(.annotations)'
	refusing landlock_create_ruleset ENOSYS paddock run box
	test -e "$SCRATCH/work/ran"
}

@test "where a container's profile refuses namespaces, a sandbox is refused with the fix" {
	run refusing clone,unshare EPERM paddock sandbox -- touch ran
	assert_told_the_fix 125 "allow namespaces here"
}

# bats test_tags=user
@test "where a user namespace can be made but has no powers, a sandbox is refused with the fix" {
	run refusing unshare EPERM paddock sandbox -- touch ran
	assert_told_the_fix 125 ""
}

@test "without clone3, as under Docker's profile, a sandbox has its whole policy" {
	make_witness
	note_baseline paddock sandbox -- sh witness
	assert_equal "$(refusing clone3 ENOSYS paddock sandbox -- sh witness <"$SCRATCH/stdin")" "$EXPECTED"
}

@test "without FUSE, more denied files than the budget are all still refused" {
	require_root "to take /dev/fuse away"
	"$SOURCE/tests/make-tree" scattered 1100 .
	echo '*.key' >.cursorignore
	[ ! -e /dev/fuse ] || { mount --bind -o nodev /dev/fuse /dev/fuse && defer umount /dev/fuse; }
	for user in env as_user; do
		run --separate-stderr $user paddock sandbox -- sh -c 'cat p*/*/*/*.key; cat p2/m0/d0/f0.c'
		assert_output_lacks SECRET
		assert_output_has "int value_0"
	done
}

@test "with covered entries in /proc, as in a container, root's sandbox has its whole policy" {
	require_root "to cover part of /proc"
	make_witness
	note_baseline paddock sandbox -- sh witness
	cover_proc
	same_as_baseline
}

@test "a config with 100,000 masked paths hides them all" {
	require_root "for a tmpfs to make them on"
	make_bundle sh -c 'cat /data/0/1 /data/50/500 /data/99/999 /data/99/open'
	mount --mkdir -t tmpfs tmpfs data
	perl -e 'for $d (0..99) { mkdir "data/$d"; for (0..999) { open F, ">data/$d/$_" or die } }'
	echo SECRET | tee data/{0/1,50/500,99/999}
	echo ordinary >data/99/open
	edit_config '.linux.maskedPaths += [range(100000) | "/data/\(. / 1000 | floor)/\(. % 1000)"] |
		.mounts += [{destination: "/data", source: "data", options: ["bind"]}]'
	run paddock run box
	assert_output_lacks SECRET
	assert_line ordinary
}

@test "many starts at once, and many changes under a kept sandbox, leave nothing and grow nothing" {
	"$SOURCE/tests/load" --starts 16 --jobs 8 --changes 300
}
