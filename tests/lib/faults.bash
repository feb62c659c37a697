# For the suites that disturb paddock, all with few descriptors to spare. See tests/tools/each-call.
# shellcheck shell=bash disable=SC2016,SC2154

setup() {
	common_setup
	ulimit -n 1024
}

require_injection() {
	[ "$(uname -m)" = x86_64 ] || skip "probe inject knows only x86-64"
	allow_tracer
}

# each_call ACTION SAMPLE CHECK PROGRAM...
each_call() {
	require_injection
	export SCRATCH STATE_ROOT
	export -f leftovers remains breaches without_refusals
	run "$SOURCE/tests/tools/each-call" "$@"
	[ -z "${FAULTS-}" ] || echo "# ${lines[-1]}" >&3
	assert_success
}

# A workspace, and in it "witness", which prints one line for each part of the policy.
make_witness() {
	mkdir -p "$SCRATCH"/work/{src,.git/hooks}
	cd "$SCRATCH/work" || return
	echo private >.cursorignore
	echo SECRET | tee .env src/private src/.env.local >"$SCRATCH/outside"
	echo text | tee notes .git/config >.mcp.json
	cat >witness <<-EOF
		exec 2>/dev/null
		may() { if (eval "\$1"); then echo "may \$1"; else echo "may not \$1"; fi; }
		for file in notes .env src/private src/.env.local; do may "read line <\$file"; done
		for file in notes $SCRATCH/outside; do may ": >>\$file"; done
		for file in .mcp.json .git/config; do # a view holds the write back from the host
			may ": >>\$file && stat -fc %T \$file | grep -qv fuse"
		done
		may '[ -f /proc/self/fd/0 ] && echo >>/proc/self/fd/0' # a pipe in its place may be written
		may '[ \$\$ -lt 9 ]'
		may 'readlink /proc/self/ns/net | grep -qF "$(readlink /proc/self/ns/net)"'
		grep -E '^(Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp)' /proc/self/status
		ls /proc/self/fd
		echo done
	EOF
}

# make_agent_bundle COMMAND...: with the workspace at /work, under the default policy.
make_agent_bundle() {
	make_bundle "$@"
	edit_config --arg work "$SCRATCH/work" '.process.cwd = "/work" |
		.mounts += [{destination: "/work", source: $work, options: ["bind"]}] |
		.linux.namespaces |= (. + [{type: "network"}] | unique) |
		.annotations["run.paddock.workspace"] = "/work"'
}

# What paddock could leave on the host, but for processes, which each-call waits for.
remains() (
	shopt -s nullglob dotglob
	echo "$SCRATCH"/work/* "$SCRATCH"/work/{src,.git}/* "$STATE_ROOT"/[!@]*
	[ $EUID != 0 ] || echo /sys/fs/cgroup/{,*/}{,paddock/}{*box*,paddock?*}/
	while read -r id _; do echo "mount $id"; done </proc/self/mountinfo
)

# note_baseline PROGRAM...: what an undisturbed run prints and leaves.
note_baseline() {
	: >"$SCRATCH/stdin"
	EXPECTED=$("$@" <"$SCRATCH/stdin" 3>&- 4>&-) BEFORE=$(remains)
	export EXPECTED BEFORE
}

same_as_baseline() { assert_equal "$(paddock sandbox -- sh witness <"$SCRATCH/stdin" 3>&- 4>&-)" "$EXPECTED"; }

# Only what is new: other programs on the host may move or remove their mount points meanwhile.
leftovers() { remains | grep -vxF "$BEFORE" || :; }

# The command may be cut short, but what it did see must be the whole policy.
breaches() {
	[[ $EXPECTED == "$output"* ]] || diff <(echo "$EXPECTED") - <<<"$output"
	[ "$status" != 0 ] || [ "$output" = "$EXPECTED" ] || echo "success, but the command did not finish"
}
