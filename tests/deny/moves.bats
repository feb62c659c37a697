#!/usr/bin/env bats
# Directories are renamed while a sandbox starts, by the host or by another sandbox.
# FAULTS=all takes every call instead of a sample.
# bats file_tags=both
# shellcheck disable=SC2016,SC2034,SC2154

load ../lib/deny
load ../lib/faults

# Reads every file at once, wherever it now is: the watcher has not begun by then.
READ_ALL='for file in */*/.env */*/private notes; do read -r line <$file && echo $line; done 2>/dev/null'
CHECK='[ "$status $output" = "0 ordinary" ] || echo "read: $output"'

make_tree() {
	mkdir -p {one,decoy}/deep two
	echo private >one/deep/.cursorignore
	echo SECRET | tee one/deep/{.env,private} >/dev/null
	touch decoy/deep/{.env,private,.cursorignore}
	echo ordinary >notes
}

# at_each_call SCRIPT UNDO
at_each_call() {
	each_call "$1" 8 "$2; $CHECK" paddock sandbox -- sh -c "$READ_ALL"
}

@test "a directory that is renamed at any point of a start keeps its secrets" {
	make_tree
	at_each_call 'mv one other' '[ -d one ] || mv other one'
}

@test "so does one that changes places with a decoy" {
	make_tree
	at_each_call 'probe rename one decoy exchange' '[ -s one/deep/.env ] || probe rename one decoy exchange'
}

@test "so does one that is moved to a place which the walk has passed, or has yet to" {
	make_tree
	at_each_call 'mv one/deep two' '[ -d one/deep ] || mv two/deep one'
	mv one/deep two
	at_each_call 'mv two/deep one' '[ -d two/deep ] || mv one/deep two'
}

@test "so does one that leaves a link in its place" {
	make_tree
	at_each_call 'mv one other; ln -s other one' '[ ! -L one ] || { rm one && mv other one; }'
}

@test "so does one that a link replaces just as its ignore file is opened" {
	require_command strace
	allow_tracer
	make_tree
	# The planner stops after its look at the file, and before it opens it.
	strace -fo "$SCRATCH/trace" -P "$PWD/one/deep/.cursorignore" -e trace=newfstatat \
		-e inject=newfstatat:signal=STOP:when=1 paddock sandbox -- sh -c "$READ_ALL" \
		>"$SCRATCH/read" 2>&1 3>&- &
	defer end_process $!
	wait_until grep -q 'stopped by SIGSTOP' "$SCRATCH/trace"
	mv one other
	ln -s other one
	kill -CONT "$(awk '/stopped by/ { print $1; exit }' "$SCRATCH/trace")"
	wait $! || fail "$(<"$SCRATCH/read")"
	assert_equal "$(without_refusals <"$SCRATCH/read")" ordinary
}

@test "so does one that is renamed where inotify cannot be had" {
	make_tree
	for groups in 128 0; do # of fanotify
		each_call 'mv one other' 4 "[ -d one ] || mv other one; $CHECK" unshare -Ur sh -c \
			'echo 0 >/proc/sys/user/max_inotify_instances &&
			echo $1 >/proc/sys/user/max_fanotify_groups && exec paddock sandbox -- sh -c "$0"' \
			"$READ_ALL" $groups
	done
}

@test "a sandbox that keeps renaming directories frees no secret for one that starts beside it" {
	make_tree
	background paddock sandbox -- sh -c 'touch ready
		while :; do probe rename one decoy exchange; mv one/deep two; mv two/deep one; done'
	wait_until test -e ready
	for _ in {1..12}; do
		run --separate-stderr paddock sandbox -- sh -c "$READ_ALL"
		assert_output ordinary
	done
}

@test "a sandbox starts beside a build that keeps changing directories" {
	make_tree
	background sh -c 'while :; do mkdir two/a; touch two/a/b; rm -r two/a; done'
	for _ in {1..6}; do
		run --separate-stderr paddock sandbox -- sh -c "$READ_ALL"
		assert_output ordinary
	done
}

WITHOUT_WATCHES=(unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_inotify_watches && exec "$@"' -)

@test "it starts beside such a build with no inotify watch left" {
	make_tree
	background perl -e 'for (;;) { for (1 .. 20) { rmdir "two/$_"; mkdir "two/$_" } }'
	wait_until test -d two/1
	for _ in {1..3}; do
		run --separate-stderr "${WITHOUT_WATCHES[@]}" paddock sandbox -- sh -c "$READ_ALL"
		assert_output ordinary
	done
}

@test "with no inotify watch, renames beside such a build free no secret" {
	make_tree
	background sh -c 'while :; do probe rename one decoy exchange; mv one/deep two; mv two/deep one
		mkdir two/a; rmdir two/a; done 2>/dev/null'
	for _ in {1..8}; do
		run --separate-stderr "${WITHOUT_WATCHES[@]}" paddock sandbox -- sh -c "$READ_ALL"
		assert_output ordinary
	done
}

@test "with no watch, an ignore file that the host has just made holds for a named sandbox's next command" {
	echo ordinary >notes
	run --separate-stderr "${WITHOUT_WATCHES[@]}" sh -c '
		echo 0 >/proc/sys/user/max_fanotify_marks
		paddock sandbox --name kept -- sh -c "sleep 100 &" # one that was idle would look twice
		for name in a b c d e; do
			mkdir ../$name && echo SECRET | tee $(seq -f ../$name/%g.$name 40) >/dev/null
			echo "*.$name" >../$name/.cursorignore && mv ../$name .
			paddock sandbox --name kept -- sh -c "cat $name/* notes"
		done | sort -u
		paddock delete --force kept'
	assert_output ordinary
}

@test "a directory behind a view may be replaced or removed at any point of a start" {
	make_tree
	mkdir {one,two,decoy}/out src
	touch {one,two,decoy}/out/{1..70}.key src/{1..250}.c
	echo SECRET | tee {one,two,decoy}/out/1.key >/dev/null
	local sandbox=(paddock sandbox --deny '*.key' -- sh -c "${READ_ALL/notes/*/out/1.key notes}")
	assert_equal "$(paddock plan --deny '*.key' | grep -cE '^view .* (one|two|decoy)/')" 3
	each_call 'probe rename one decoy exchange' 8 "$CHECK" "${sandbox[@]}"
	each_call 'mv one other' 8 "[ -d one ] || mv other one; $CHECK" "${sandbox[@]}"
}

@test "a pinned directory that the host removes takes no other pin with it" {
	local removed
	printf '%s\n' '*/deep/private' >.cursorignore
	for removed in a b c; do
		mkdir -p {a,b,c}/deep
		touch {a,b,c}/deep/private
		begin
		rm -r $removed
		ask 'for name in ? ?/deep; do probe rename $name moved; done'
		assert_equal "$(xargs <<<"$output")" "EBUSY EBUSY EBUSY EBUSY"
		finish
	done
}

@test "git may rewrite its config at any point of a start" {
	deny_dotenv_files
	make_tree
	make_repository
	git add one && git commit -qm secret
	at_each_call 'git config user.name Other' :
}

@test "so it may between the opening of that file and the mount on it" {
	deny_dotenv_files
	require_command strace
	allow_tracer
	make_tree
	make_repository
	git add one && git commit -qm secret
	# Each process stops once it has first opened the file, and goes on when that is replaced.
	strace -fo "$SCRATCH/trace" -P "$PWD/.git/config" -e trace=openat2 \
		-e inject=openat2:signal=STOP:when=1 paddock sandbox -- sh -c "$READ_ALL" \
		>"$SCRATCH/read" 2>&1 3>&- &
	local tracer=$! resumed=0 stopped
	defer end_process $tracer
	resume() {
		mapfile -t stopped < <(awk '/stopped by/ { print $1 }' "$SCRATCH/trace")
		if ((${#stopped[@]} > resumed)); then
			git config user.name "Other $resumed"
			kill -CONT "${stopped[@]:resumed}" || :
			resumed=${#stopped[@]}
		fi
		! kill -0 $tracer 2>/dev/null
	}
	wait_until resume
	wait $tracer || fail "$(<"$SCRATCH/read")"
	assert_equal "$(without_refusals <"$SCRATCH/read")" ordinary
	((resumed > 0)) || fail "the race was not met: $(<"$SCRATCH/trace")"
}

@test "a start waits for no such check if nothing is happening" {
	make_tree
	make_repository
	git add one && git commit -qm secret
	# Each start and end changes the workspace's directories, and a start in the same tick of the
	# clock cannot tell that from a race. So the claim is about a start that comes later.
	starts_at_once() { run paddock --debug sandbox -- true && assert_success && assert_output_lacks "workspace changed"; }
	wait_until starts_at_once
	ln -s nowhere two/.cursorignore # as if it had been away when it was to be read
	run paddock --debug sandbox -- true
	assert_output_has "workspace changed"
}

# outlives_move DOOR MECHANISM DIRECTORY: the host renames the workspace, or what holds it.
outlives_move() {
	mkdir -p "$SCRATCH/above/project" && cd "$SCRATCH/above/project" || return
	use "$1" "$2"
	local before
	before=$(listing)
	begin
	ask 'echo x >.mcp.json'
	mv "$SCRATCH/$3" "$SCRATCH/moved"
	echo SECRET >.env.local
	wait_until grep -q "the host has moved $SCRATCH/above/project," "$SCRATCH/said"
	refute wait "$SESSION"
	rm -f .env.local .mcp.json.paddock-aside
	assert_equal "$(listing)" "$before"
}

@test "a sandbox whose workspace the host moves is ended and swept" { outlives_move sandbox mask above/project; }
@test "so is one with a view, below a directory that the host moves" { outlives_move sandbox view above; }
@test "so is a container" { outlives_move bundle mask above; }

@test "a command goes on when the host moves a directory beside its workspace, or removes the workspace" {
	use sandbox mask
	mkdir ../beside
	begin
	mv ../beside ../elsewhere
	echo SECRET >.env.local
	becomes_denied .env.local
	cd .. && rm -rf "$WORKSPACE" && mkdir "$WORKSPACE"
	echo SECRET >"$WORKSPACE/.env"
	becomes_denied "$WORKSPACE/.env"
	finish
}

@test "a named sandbox gives way when its workspace has been made anew, and leaves the old one clean" {
	mkdir project && cd project && touch notes
	defer paddock delete --force moved
	paddock sandbox --name moved -- true
	mv "$PWD" ../old && touch .mcp.json
	cd ..
	for _ in 1 2; do
		rm -rf project && mkdir project
		paddock sandbox -w project --name moved -- touch new
		[ -e project/new ]
	done
	assert_equal "$(ls -A old)" $'.mcp.json\nnotes'
}
