#!/usr/bin/env bats
# Whose a protected file is, when the host has taken its mount off while a command is at work.
# bats file_tags=both
# shellcheck disable=SC2016
load ../lib/helpers
load ../lib/sandbox

# keep_busy SCRIPT: repeats it in a sandbox, which is so never still.
keep_busy() {
	put .mcp.json original
	make_repository
	background paddock sandbox -- sh -c "touch started; until test -e stop; do $1; done" >/dev/null 2>"$SCRATCH/said"
	BUSY=$!
	wait_until test -e started
}

stop_busy() {
	touch stop
	wait "$BUSY"
}

# As vim does, with a pause in which the name is free.
save_slowly() {
	python3 -c 'import os, sys, time
os.rename(".mcp.json", ".mcp.json~")
time.sleep(float(sys.argv[1]))
open(".mcp.json", "w").write("saved\n")' "$1"
}

@test "a file that a command makes the moment the host has removed one is held" {
	keep_busy 'test -e .mcp.json || echo planted >.mcp.json'
	rm .mcp.json
	wait_until eval 'paddock status | grep -q .mcp.json'
	stop_busy
	refute test -e .mcp.json
	assert_equal "$(inside 'cat .mcp.json')" planted
}

@test "a file that an editor removes and makes again is the user's, however long that takes" {
	keep_busy :
	save_slowly 1.2
	stop_busy
	assert_equal "$(<.mcp.json) $(paddock status --json | jq -c .held)" 'saved []'
	assert_equal "$(<"$SCRATCH/said")" ''
}

@test "a command that writes a replaced file before its mount is back does not reach the host" {
	keep_busy 'if test -e go; then echo planted >>.mcp.json; mv go went; fi'
	local helper
	helper=$(pgrep -x paddock-helper -P "$BUSY")
	defer eval "kill -CONT $helper 2>/dev/null || true"
	kill -STOP "$helper"
	wait_until grep -q '^State:.T' "/proc/$helper/status"
	echo saved >../next
	mv ../next .mcp.json
	touch go
	wait_until test -e went
	grep -q planted .mcp.json
	kill -CONT "$helper"
	stop_busy
	refute grep planted .mcp.json
	assert_equal "$(inside 'cat .mcp.json' | xargs)" 'saved planted'
}

@test "a file that the host renames into place is the user's" {
	keep_busy :
	sed -i s/original/saved/ .mcp.json
	stop_busy
	assert_equal "$(<.mcp.json) $(paddock status --json | jq -c .held)" 'saved []'
}
