#!/usr/bin/env bats
# Git completes or is refused however it is started. tests/parity has the commands that are checked.
# bats file_tags=both
# shellcheck disable=SC2016
load ../lib/helpers
load ../lib/sandbox

# Each branch differs from main in a file that comes first, and in one more.
make_branches() {
	put a main
	put b main
	put private/key main
	put .mcp.json main
	make_repository
	for file in b private/key .mcp.json; do
		git switch -qc "change-${file##*[./]}" main
		put a other
		put $file other
		commit_all
	done
	git switch -q main
}

# It is static as far as anything outside it can tell, and its work is done without the library.
make_static_git() {
	mkdir bin
	echo bin >>.git/info/exclude
	cc -static -o bin/git -x c - <<-END || skip "the C library has no static build"
		#include <stdlib.h>
		#include <unistd.h>
		int main(int count, char **words)
		{
			unsetenv("LD_PRELOAD");
			return execv("$(command -v git)", words);
		}
	END
}

assert_unchanged() {
	assert_failure
	assert_output_has 'nothing was changed'
	assert_equal "$(git branch --show-current) $(git status --short)" 'main '
}

@test "under env -i, git is refused before any change, and replaces a protected file" {
	make_branches
	run paddock sandbox --deny private/ -- env -i sh -c 'git switch change-key'
	assert_unchanged
	run paddock sandbox --deny private/ -- env -i sh -c 'git switch -q change-json; cat a .mcp.json'
	assert_equal "${lines[*]:0:2}" 'other other'
	assert_equal "$(<.mcp.json)" main
}

@test "a program under env -i sees only the variables that it was given" {
	run paddock sandbox -- env -i A=b env
	assert_output A=b
	run paddock sandbox -- env -i LD_PRELOAD=libm.so.6 env env
	assert_output LD_PRELOAD=libm.so.6
	run paddock sandbox -- env -i bash -c 'echo "${LD_PRELOAD-none}"; grep -c libheld /proc/self/maps'
	assert_equal "${lines[0]}" none
	((lines[1] > 0))
}

@test "a static git is refused a denied or a protected file, and does the rest" {
	make_branches
	make_static_git
	for branch in change-key change-json; do
		run paddock sandbox --deny private/ -- bin/git switch $branch
		assert_unchanged
		PATH=$PWD/bin:$PATH run paddock sandbox --deny private/ -- env git switch $branch
		assert_unchanged
	done
	paddock sandbox --deny private/ -- sh -c 'bin/git switch -q change-b'
	assert_equal "$(git branch --show-current) $(git status --short) $(<b)" 'change-b  other'
}
