# What every bats suite loads. Run suites with tests/run, which gives each file its own namespaces
# and cgroups (tests/tools/isolated), a /dev/fuse that anyone may open, and these:
#
#   $PADDOCK, $PROBE   the programs, where any user can run them; both are on the PATH too
#   $SOURCE            the top of the source tree
#
# Each test starts in an empty $SCRATCH/work, with its own $HOME, XDG directories and $STATE_ROOT
# (the default --root). Its containers, mounts and background jobs end with it. A suite that
# defines setup() or teardown() calls common_setup or common_teardown from it.
#
# A test runs as the caller, which is root in CI. A tag changes that, for the next test
# ("# bats test_tags=both") or for the rest of the file ("# bats file_tags=both"):
#
#   user   the whole body runs as an ordinary user
#   both   it runs twice: as root, and as that user
#
# shellcheck shell=bash disable=SC2034,SC2154 # bats sets $status, $output and $stderr

bats_require_minimum_version 1.8.0
: "${PADDOCK:?run this suite with tests/run}"

setup() { common_setup; }
teardown() { common_teardown; }

common_setup() {
	SCRATCH=$(mktemp -d "$SUITE_DIR/XXX")
	chmod 755 "$SCRATCH"
	export HOME=$SCRATCH/home XDG_RUNTIME_DIR=$SCRATCH/run
	export XDG_CONFIG_HOME=$HOME/.config XDG_CACHE_HOME=$HOME/.cache
	export XDG_STATE_HOME=$HOME/.local/state XDG_DATA_HOME=$HOME/.local/share
	mkdir "$HOME" "$SCRATCH/work"
	mkdir -m 700 "$XDG_RUNTIME_DIR"
	STATE_ROOT=$XDG_RUNTIME_DIR/paddock
	if is_root; then
		STATE_ROOT=/run/paddock
		mount --mkdir -t tmpfs -o mode=700 tmpfs $STATE_ROOT
	fi
	DEFERRED=()
	cd "$SCRATCH/work" || return
}

common_teardown() {
	local index
	for ((index = ${#DEFERRED[@]} - 1; index >= 0; index--)); do eval "${DEFERRED[index]}" || :; done
	cd / || return
	delete_containers "$STATE_ROOT"
	is_root || return 0
	delete_containers "$XDG_RUNTIME_DIR/paddock" drop_to_user
	scratch_mounts | sort -r | xargs -rd '\n' umount -l
	umount -l "$STATE_ROOT"
}

# defer COMMAND...: runs it when the test ends, the latest first.
defer() { DEFERRED+=("${*@Q}"); }

# background COMMAND...: starts a program, with its pid in $!, and kills it when the test ends.
background() {
	"$@" 3>&- <&0 &
	defer end_process $!
}

end_process() { kill -KILL "$1" 2>/dev/null && wait "$1" 2>/dev/null; }

has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

scratch_mounts() { findmnt -lno TARGET | grep -F "$SCRATCH/" || :; }

# As a container engine does. The kernel allows a new procfs if any one, a chroot's too, is uncovered.
cover_proc() {
	local proc
	while read -r proc; do
		[ -d "$proc/bus" ] || continue
		mount -t tmpfs tmpfs "$proc/bus"
		defer umount "$proc/bus"
	done < <(findmnt -t proc -lno TARGET | sort -u)
}

# LeakSanitizer cannot run under strace or the probe's injection.
allow_tracer() { export ASAN_OPTIONS=detect_leaks=0; }

# By the user's own rule, which unlike the default spares no file.
deny_dotenv_files() {
	mkdir -p "$XDG_CONFIG_HOME/paddock"
	echo '{"denyPatterns": [".env", ".env.*"]}' >"$XDG_CONFIG_HOME/paddock/sandbox.json"
}

# --- Users

is_root() { [ "$EUID" = 0 ]; }

# require_root WHY
require_root() { is_root || skip "needs root $1"; }

# require_command PROGRAM...
require_command() {
	local program
	for program; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

drop_to_user() { setpriv --reuid "$TEST_UID" --regid "$TEST_UID" --clear-groups "$@"; }

# as_user PROGRAM...: for a test that needs root as well. Gives root's files in $SCRATCH to the
# ordinary user, leaving mounts alone, and runs the program as that user.
as_user() {
	is_root || { "$@"; return; }
	local mount skipped=()
	while read -r mount; do skipped+=(-path "$mount" -prune -o); done < <(scratch_mounts)
	find "$SCRATCH" "${skipped[@]}" -uid 0 -exec chown -h "$TEST_UID:$TEST_UID" {} +
	drop_to_user "$@"
}

# --- Bundles and containers

# make_bundle [COMMAND...]: makes $BUNDLE, with busybox and /bin/probe in $ROOTFS and the config
# from `paddock spec` (rootless unless root) without a terminal, and changes into it.
make_bundle() {
	local flags=()
	BUNDLE=$SCRATCH/bundle ROOTFS=$SCRATCH/bundle/rootfs
	mkdir "$BUNDLE"
	cp -r "$BUSYBOX_ROOT" "$ROOTFS"
	cd "$BUNDLE" || return
	is_root || flags=(--rootless)
	paddock spec "${flags[@]}"
	set_command "${@:-true}"
}

# edit_config [JQ OPTION...] FILTER: rewrites the bundle's config.json.
edit_config() {
	local edited
	edited=$(jq "$@" <"$BUNDLE/config.json")
	printf '%s\n' "$edited" >"$BUNDLE/config.json"
}

# set_command COMMAND...: what the bundle runs, without a terminal.
set_command() {
	# The prefix keeps jq from taking a word for one of its own options.
	# shellcheck disable=SC2016
	edit_config '.process += {terminal: false, args: ($ARGS.positional | map(.[1:]))}' \
		--args "${@/#/:}"
}

# set_script SCRIPT
set_script() { set_command sh -ec "$1"; }

# detached ID create|run [OPTION...]: a container that outlives the call holds its stdout, so bats's
# `run` would wait for it. This sends its output to $SCRATCH/ID.out instead.
detached() {
	paddock "${@:2}" --bundle "$BUNDLE" "$1" </dev/null &>"$SCRATCH/$1.out" 3>&- 4>&- ||
		fail "paddock $2 failed: $(<"$SCRATCH/$1.out")"
}

create_container() { detached "$1" create "${@:2}"; }
start_container() { detached "$1" run --detach "${@:2}"; }

# container_field ID FIELD: from `paddock state`.
container_field() { paddock state "$1" | jq -r ".$2"; }

# has_status ID STATUS: for wait_until.
has_status() { [ "$(container_field "$1" status)" = "$2" ]; }

# delete_containers ROOT [WRAPPER...]
delete_containers() {
	local id
	compgen -G "$1/*" >/dev/null || return 0
	for id in $("${@:2}" paddock --root "$1" list -q); do
		"${@:2}" paddock --root "$1" delete --force "$id"
	done
}

# --- Assertions. Those without a subject judge the last `run`.

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# is_refusal STATUS: a failure other than SIGABRT and SIGSEGV.
is_refusal() { [[ ! $1 =~ ^(0|134|139)$ ]]; }

# bats adds the output.
fail_run() { fail "$1" "command: ${BATS_RUN_COMMAND-}" "status: $status"; }

assert_success() { assert_status 0; }
assert_failure() { is_refusal "$status" || fail_run "expected a failure, and no crash"; }
assert_status() { [ "$status" = "$1" ] || fail_run "expected status $1"; }
assert_output() { [ "$output" = "$1" ] || fail_run "expected output: $1"; }
assert_output_has() { [[ $output == *"$1"* ]] || fail_run "expected in the output: $1"; }
assert_output_lacks() { [[ $output != *"$1"* ]] || fail_run "unexpected in the output: $1"; }
assert_output_matches() { [[ $output =~ $1 ]] || fail_run "expected to match: $1"; }
assert_line() { grep -qxF -- "$1" <<<"$output" || fail_run "expected the line: $1"; }

# assert_equal ACTUAL EXPECTED
assert_equal() { [ "$1" = "$2" ] || fail "expected: $2" "  actual: $1"; }

# assert_contains TEXT PART
assert_contains() { [[ $1 == *"$2"* ]] || fail "expected: $2" "  within: $1"; }

# refute COMMAND...: bash ignores the failure of a line that starts with "!".
refute() {
	local result=0
	command -v "$1" >/dev/null || fail "there is no $1" || return
	"$@" || result=$?
	is_refusal $result || fail "expected to fail, and not to crash: $*" "status: $result"
}

# wait_until COMMAND...: polls, for at most $WAIT_SECONDS.
wait_until() {
	local deadline=$((SECONDS + ${WAIT_SECONDS:-20}))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || { "$@" || fail "timed out waiting for: $*"; return; }
		sleep 0.02
	done
}

# capped COMMAND...: under a cap on time, and on memory, under which no sanitizer's shadow fits.
capped() (
	grep -qa __asan_init "$PADDOCK" || ulimit -v $((512 * 1024))
	timeout -s KILL 100 "$@"
)

# repeat N TEXT
repeat() { yes "$2" | head -n "$1" | tr -d '\n'; }

spoil_libfuse() {
	mkdir -p "$SCRATCH/libraries"
	touch "$SCRATCH"/libraries/libfuse3.so.{3,4}
	export LD_LIBRARY_PATH=$SCRATCH/libraries
}

# Filters out the reports of reads that a test has meant to be refused.
without_refusals() { sed '/^paddock: denied read /d'; }
