# For the suites about denied and protected paths. `use DOOR MECHANISM` makes $WORKSPACE, the
# current directory, and chooses how `inside` and `begin` run a script in it:
#
#   DOOR       sandbox; bundle: an annotated bundle whose process may override file modes; or
#              plain: such a bundle with maskedPaths in place of the annotations
#   MECHANISM  mask or view; crowd: many masks, in a read-only workspace with no usable FUSE; or
#              overlay, which only a plain bundle gets for the same workspace
#
# shellcheck shell=bash disable=SC2034,SC2154

load ../lib/helpers

# make_secrets MECHANISM: every denied file holds SECRET, and has an ordinary one beside it.
make_secrets() {
	mkdir -p config vault
	echo SECRET | tee .env config/secret.yml vault/token >/dev/null
	echo ordinary | tee notes config/notes >/dev/null
	POLICY='{"denyPatterns": ["*.key", "/config/secret.yml", "/vault/"], "protectPatterns": [".vscode"]}'
	case $1 in
	view) POLICY=${POLICY/\{/\{\"mountBudget\": 0, } ;;
	crowd | overlay) echo SECRET | tee {1..70}.key >/dev/null ;;
	esac
}

use() {
	DOOR=$1 MECHANISM=$2 WORKSPACE=$PWD
	make_secrets "$MECHANISM"
	[ "$MECHANISM" != crowd ] || spoil_libfuse
	if [ "$DOOR" = sandbox ]; then
		echo "$POLICY" >"$SCRATCH/policy.json"
		OPTIONS=(--policy "$SCRATCH/policy.json")
		[ "$MECHANISM" != crowd ] || OPTIONS+=(--read-only)
		return
	fi
	make_bundle
	# shellcheck disable=SC2016
	edit_config --arg source "$WORKSPACE" --arg policy "$POLICY" --arg mechanism "$MECHANISM" '
		.mounts += [{destination: "/ws", $source,
			options: ["rbind", if $mechanism | IN("crowd", "overlay") then "ro" else "rw" end]}] |
		.annotations = {"run.paddock.workspace": "/ws", "run.paddock.policy": $policy} |
		.process += {cwd: "/ws", args: ["sh", "-c", "eval \"$(cat /script)\""]} |
		.process.capabilities |= map_values(. + ["CAP_DAC_OVERRIDE", "CAP_DAC_READ_SEARCH",
			"CAP_FOWNER"])'
	[ "$DOOR" != plain ] || edit_config 'del(.annotations) | .linux.maskedPaths +=
		[(".env", "config/secret.yml", "vault", "late.key", "new/deep/a.key", "below/a.key",
			"\(range(1; 71)).key") | "/ws/" + .]'
	cd "$WORKSPACE" || return
}

# Sets $LAUNCH to the command that runs a script.
prepare_launch() {
	if [ "${DOOR:-sandbox}" = sandbox ]; then
		LAUNCH=(paddock sandbox "${OPTIONS[@]}" -- sh -c "$1")
	else
		echo "$1" >"$ROOTFS/script"
		LAUNCH=(paddock run --bundle "$BUNDLE" "deny-$RANDOM")
	fi
}

# inside SCRIPT: runs it to its end. What paddock says goes to $stderr.
inside() {
	prepare_launch "$1"
	run --separate-stderr "${LAUNCH[@]}" </dev/null
}

# Starts a shell that `ask` gives commands to, with paddock's pid in $SESSION.
begin() {
	# shellcheck disable=SC2016
	prepare_launch 'while read -r line; do eval "$line" 2>&1; echo .; done'
	begin_with "${LAUNCH[@]}"
}

begin_with() {
	rm -f "$SCRATCH"/{questions,answers}
	mkfifo "$SCRATCH"/{questions,answers}
	"$@" <"$SCRATCH/questions" >"$SCRATCH/answers" 2>"$SCRATCH/said" 3>&- 4>&- &
	SESSION=$!
	defer end_process $SESSION
	exec {QUESTIONS}>"$SCRATCH/questions" {ANSWERS}<"$SCRATCH/answers"
	ask true
}

# ask COMMAND: sets $output.
ask() {
	local line
	output=
	echo "$1" >&"$QUESTIONS"
	while read -r -t 20 -u "$ANSWERS" line; do
		[ "$line" != . ] || return 0
		output+=${output:+$'\n'}$line
	done
	fail "the sandbox did not answer: $1" "$(<"$SCRATCH/said")"
}

# Ends the shell. What paddock said is then in $stderr.
finish() {
	echo exit >&"$QUESTIONS"
	exec {QUESTIONS}>&- {ANSWERS}<&-
	wait "$SESSION" || fail "paddock failed: $(<"$SCRATCH/said")"
	stderr=$(<"$SCRATCH/said")
}

# answers COMMAND REGEX: for wait_until.
answers() {
	ask "$1"
	[[ $output =~ ^($2)$ ]] || fail "$1 gave: $output"
}

# Outside a view, it opens the file only once that is masked: an open in the gap ends the sandbox.
becomes_denied() {
	[ "${MECHANISM-}" = view ] ||
		wait_until answers "probe access $1 | grep . || grep -cm1 /$1 /proc/self/mountinfo" "EACCES|1" || return
	wait_until answers "probe read $1" EACCES
}

helper_of() { pgrep -P "$1" -x paddock-helper; }

# A script that tries everything on the secrets, and prints only what was not refused.
ATTEMPTS='
refused() { case $(probe "$@") in EACCES | EROFS | EBUSY | EXDEV | EPERM | EOVERFLOW) ;; *) echo "allowed: $*" ;; esac; }
for secret in .env config/secret.yml vault/token; do
	refused read $secret; refused write $secret x; refused open write,append $secret
	refused truncate $secret; refused chmod 0666 $secret; refused setxattr $secret user.a b
	refused rename $secret moved; refused rename notes $secret; refused rename notes $secret exchange
	refused link $secret linked; refused remove $secret
done
refused write vault/new x; ls vault 2>/dev/null; refused rename vault moved
refused rename config moved
cat notes config/notes'

assert_attempts_failed() {
	assert_output $'ordinary\nordinary'
	assert_equal "$(cat .env config/secret.yml vault/token notes)" $'SECRET\nSECRET\nSECRET\nordinary'
}

make_repository() {
	git config --global user.email test@example.com
	git config --global user.name Test
	git config --global init.defaultBranch main
	git init -q "${1:-.}"
	echo ordinary >"${1:-.}/notes"
	git -C "${1:-.}" add notes
	git -C "${1:-.}" commit -qm first
}

# Everything in the workspace, to compare before and after.
listing() { find . -path ./.git -prune -o -print | sort; }
