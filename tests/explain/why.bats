#!/usr/bin/env bats
# `paddock why` says what a running sandbox does.
# bats file_tags=both
load ../lib/helpers
load ../lib/sandbox

# agrees read|write PATH... [-- OPTION...]: and each grant that `why` offers is enough.
agrees() {
	local mode=$1 paths=() path allowed=() answer grant
	shift
	while [ $# -gt 0 ] && [ "$1" != -- ]; do paths+=("$1") && shift; done
	for path in "${paths[@]}"; do
		if answer=$(paddock why "${@:2}" "$mode" "$path"); then
			allowed+=("$path")
		elif [[ $answer == *"; to allow: "* ]]; then
			eval "grant=(${answer#*; to allow: })"
			assert_allowed "$mode" "$path" -- "${@:2}" "${grant[@]}"
		fi
	done
	assert_equal "$(verdicts "$mode" "${paths[@]}" "$@")" "$(printf '%s\n' "${allowed[@]}")"
}

@test "the verdict on each path is the running sandbox's, and its grant lifts it" {
	make_repository
	make_tmp_directory
	local path paths=(.env "it's here/.env.local" .env.example a.key notes .git/config
		.vscode/tasks.json ../outside "$HOME/.ssh/id" "$HOME/.bashrc" "$IN_TMP/file")
	for path in "${paths[@]}"; do [ -e "$path" ] || put "$path"; done
	ln -s .env alias
	ln -s ../outside out
	paths+=(a alias out /dev/null)
	agrees write "${paths[@]}" -- --deny '*.key' --protect notes
	agrees read "${paths[@]}" -- --deny '*.key' --protect notes
	agrees write a .env -- --read-only
	put ../boundary.json '{"readBoundary": "workspace"}'
	agrees read a ../outside "$HOME/.bashrc" /etc/passwd -- --policy ../boundary.json --read "${PROBE%/*}"
}

@test "a denial names its rule, the rule's file and line, and the narrowest grant" {
	put .env
	put sub/.paddockignore $'# keys\n*.key'
	run paddock why read .env
	assert_status 1
	assert_output 'denied read .env (rule ".env", built-in defaults); to allow: --read .env'
	run paddock why read sub/a.key
	assert_output 'denied read sub/a.key (rule "*.key", sub/.paddockignore:2); no option allows it'
	run paddock why write ../home/new/file
	assert_output "denied write $HOME/new/file (outside the workspace); to allow: --write $HOME/new/"
	run paddock why --json write sub/a.txt
	assert_success
	assert_equal "$(jq -c '[.allowed, .source, .grant]' <<<"$output")" '[true,"the workspace",null]'
}

@test "no grant is offered where a second rule would still refuse" {
	put .env
	run paddock why --deny .env read .env
	assert_output 'denied read .env (rule ".env", command line); no option allows it'
	run paddock why --protect .env write .env
	assert_output 'denied write .env (rule ".env", command line); no option allows it'
	run paddock why --protect .env read .env
	assert_output_has 'to allow: --read .env'
}

@test "a grant works from a directory below the workspace" {
	put .env
	mkdir sub
	cd sub
	agrees read ../.env -- -w ..
}

@test "a socket of the host needs --socket, and a device --device" {
	serve_echo "$SCRATCH/host.sock"
	run paddock why connect "$SCRATCH/host.sock"
	assert_output "denied connect $SCRATCH/host.sock (a socket of the host); to allow: --socket $SCRATCH/host.sock"
	paddock why --socket "$SCRATCH/host.sock" connect "$SCRATCH/host.sock"
	agrees write /dev/fuse /dev/zero
	run paddock why read /dev/fuse
	assert_output_has 'to allow: --device /dev/fuse'
}

@test "a host is judged by the network rules, and never looked up" {
	run paddock why connect example.com
	assert_status 1
	assert_output 'denied connect example.com:443 (network is off); to allow: --allow-host example.com'
	run paddock why --allow-host '*.example.com:22' connect git.example.com:22
	assert_success
	assert_output 'allowed connect git.example.com:22 (rule "*.example.com:22", command line)'
}

@test "a bad question has a status of its own" {
	run paddock why eat .env
	assert_status 2
	run paddock why connect https://example.com/
	assert_status 2
	assert_output_has 'is not HOST'
}

# bats file_tags=
@test "no grant is offered that the administrator has closed" {
	require_root "to write /etc/paddock"
	mkdir ../upper ../scratch
	mount -t overlay -o "lowerdir=/etc,upperdir=$SCRATCH/upper,workdir=$SCRATCH/scratch" overlay /etc
	defer umount -l /etc
	put /etc/paddock/sandbox.json '{"type": "workspace_readonly", "networkPolicy": {"default": "deny"}}'
	put .env
	run paddock why write notes
	assert_output_has 'no option allows it'
	run paddock why connect example.com
	assert_output_has 'no option allows it'
	run paddock why read .env
	assert_output_has 'to allow: --read .env'
}

@test "a write to a read-only workspace is refused for that reason" {
	put notes && put ../outside
	run paddock why --read-only write notes
	assert_output_has "the workspace is read-only"
	run paddock why --read-only write ../outside
	assert_output_has "outside the workspace"
	agrees write notes ../outside -- --read-only
}
