#!/usr/bin/env bats
# What only the virtual machine's kernels have: AppArmor, and the older versions of Landlock.

load ../helpers

@test "a container and its later processes run under their AppArmor profile" {
	apparmor_parser --replace --skip-cache <<-'END'
		profile paddock-test flags=(attach_disconnected) { file, signal, deny /etc/group r, }
	END
	make_bundle sleep 1000
	edit_config '.process.apparmorProfile = "paddock-test"'
	start_container box
	run paddock exec box cat /proc/1/attr/current /proc/self/attr/current /etc/passwd /etc/group
	assert_equal "$(grep -c '^paddock-test (enforce)' <<<"$output")" 2
	assert_output_has root:x:0:0
	assert_output_has "/etc/group': Permission denied"

	edit_config '.process.apparmorProfile = "absent" | .process.args = ["echo", "ran"]'
	run paddock run other
	assert_status 1
	assert_output_has absent
}

# bats test_tags=both
@test "a sandbox confines with this kernel's Landlock" {
	local version=6
	[[ $(uname -r) != 6.1.* ]] || version=2
	assert_equal "$(probe syscall 444 0 0 1)" $version # landlock_create_ruleset
	echo secret >.env
	run paddock sandbox -- sh -c 'mkdir a && : >b && mv b a && echo moved; cat .env; : >"$HOME/outside"'
	assert_line moved
	assert_output_lacks secret
	[[ -e a/b && ! -e $HOME/outside ]]
}
