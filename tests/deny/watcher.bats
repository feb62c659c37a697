#!/usr/bin/env bats
# Denied stays denied, whatever the host does while a command runs.
# bats file_tags=both
# shellcheck disable=SC2016,SC2034,SC2154

load ../lib/deny

follows_the_host() {
	use "$@"
	begin
	sed -i s/SECRET/SECRET2/ .env
	becomes_denied .env
	ask 'cat new/deep/a.key late.key' # so that their absence is remembered
	mkdir -p new/deep
	echo SECRET | tee new/deep/a.key >late.key
	echo ordinary >new/deep/notes
	becomes_denied new/deep/a.key
	becomes_denied late.key
	wait_until answers 'cat new/deep/notes' ordinary
	mv vault "$SCRATCH"
	mkdir vault
	echo SECRET >vault/token
	becomes_denied vault/token
	finish
	assert_equal "$(cat .env late.key)" $'SECRET2\nSECRET'
}

@test "masks follow the host in a sandbox" { follows_the_host sandbox mask; }
@test "many masks follow the host in a read-only sandbox" { follows_the_host sandbox crowd; }
@test "a view follows the host in a sandbox" { follows_the_host sandbox view; }
@test "masks follow the host in a bundle" { follows_the_host bundle mask; }
@test "an overlay follows the host in a plain bundle" { follows_the_host plain overlay; }
@test "a view follows the host in a bundle" { follows_the_host bundle view; }

@test "masks follow the host in a container with users of its own" {
	require_root "to map a range of ids"
	use bundle mask
	edit_config '.linux.namespaces += [{type: "user"}] |
		.linux.uidMappings = [{containerID: 0, hostID: 100000, size: 1000}] |
		.linux.gidMappings = .linux.uidMappings'
	chown -R 100000:100000 . "$ROOTFS"
	begin
	sed -i s/SECRET/SECRET2/ .env
	becomes_denied .env
	ask 'echo x >.mcp.json; cat notes'
	assert_output ordinary
	finish
	[ ! -e .mcp.json ]
}

@test "a tree that the host moves in is covered, and so is what it gains after a rename" {
	use sandbox mask
	mkdir -p "$SCRATCH/tree/a/b"
	echo SECRET >"$SCRATCH/tree/a/b/x.key"
	begin
	mv "$SCRATCH/tree" .
	becomes_denied tree/a/b/x.key
	mv tree renamed
	ln -s renamed tree
	echo SECRET >renamed/a/b/y.key
	becomes_denied renamed/a/b/y.key
	becomes_denied tree/a/b/x.key
	finish
}

@test "a new match of an anchored rule pins its directory" {
	use sandbox mask
	rm -r config
	begin
	mkdir config other
	echo SECRET >config/secret.yml
	becomes_denied config/secret.yml
	answers 'probe rename config config2' EBUSY
	answers 'probe rename other other2' ''
	finish
}

@test "a new match is masked in every mount of the workspace" {
	use bundle mask
	edit_config --arg source "$PWD/config" \
		'.mounts += [{destination: "/again", $source, options: ["rbind"]}]'
	begin
	echo SECRET >config/new.key
	becomes_denied /again/new.key
	becomes_denied config/new.key
	answers 'cat /again/notes' ordinary
	finish
}

@test "a credential store that the host makes later is denied" {
	use sandbox mask
	begin
	mkdir -p ~/.ssh ~/.config/gh
	echo SECRET | tee ~/.ssh/id_ed25519 ~/.config/gh/hosts.yml >/dev/null
	echo ordinary >~/.config/notes
	becomes_denied ~/.ssh/id_ed25519
	becomes_denied ~/.config/gh/hosts.yml
	answers 'cat ~/.config/notes' ordinary
	finish
}

@test "an ignore file that the host edits or adds takes effect, and stays where it is" {
	use sandbox mask
	echo nothing >.cursorignore
	echo SECRET | tee one config/two >/dev/null
	begin
	echo one >>.cursorignore
	becomes_denied one
	echo two >config/.paddockignore
	becomes_denied config/two
	answers 'cat notes' ordinary
	finish
	[ -f config/.paddockignore ]
}

# ends_for MECHANISM SCRIPT CAUSE: the script spoils an ignore file on the host.
ends_for() {
	cd "$(mktemp -d "$SCRATCH/work.XXX")" || return
	use sandbox "$1"
	echo nothing >.cursorignore
	begin
	echo more >>.cursorignore
	wait_until answers 'cat .cursorignore config/notes' $'nothing\nmore\nordinary'
	eval "$2"
	wait_until has_ended "$SESSION"
	assert_contains "$(<"$SCRATCH/said")" "$3"
}

@test "an ignore file that the host makes unusable ends the command, with the cause" {
	for mechanism in mask view; do
		ends_for $mechanism "printf '\377\376s\0' >.cursorignore" "save it as UTF-8"
		ends_for $mechanism 'ln -s .env link && mv link .cursorignore' "which is denied"
		ends_for $mechanism 'seq -f "*.%g" 30000 >config/.paddockignore' "limit of 128 KiB"
	done
}

@test "an ignore file may be saved many times, and a line that loses its exception counts anew" {
	for mechanism in mask view; do
		cd "$(mktemp -d "$SCRATCH/work.XXX")"
		use sandbox $mechanism
		touch {1..3}.new
		seq -f '*.%06g' 9000 >.cursorignore
		printf '%s\n' '*.log' '!kept.log' >config/.cursorignore
		touch config/{kept,other}.log
		begin
		for n in {1..3}; do
			echo "$n.new" >>.cursorignore
			becomes_denied "$n.new"
		done
		answers 'cat config/kept.log notes; probe read config/other.log' $'ordinary\nEACCES'
		echo '*.log' >config/.cursorignore
		becomes_denied config/kept.log
		finish
	done
}

@test "a view gives nothing from a directory whose new ignore file is unusable" {
	use sandbox view
	mkdir unseen
	echo SECRET >unseen/private
	begin
	printf 'private\n\0' >unseen/.cursorignore
	echo 'cat unseen/private' >&"$QUESTIONS"
	wait_until has_ended "$SESSION"
	refute grep SECRET <&"$ANSWERS"
}

@test "an ignore file that is edited by another of its names takes effect" {
	for mechanism in mask view; do
		cd "$(mktemp -d "$SCRATCH/work.XXX")"
		use sandbox $mechanism
		mkdir lists soft hard outer
		touch {soft,hard,outer}/{one,two} lists/{soft,hard}
		echo one >"$SCRATCH/outer"
		ln -s ../lists/soft soft/.cursorignore
		ln lists/hard hard/.cursorignore
		ln -s "$SCRATCH/outer" outer/.cursorignore
		begin
		answers 'cat soft/one hard/one outer/two; probe read outer/one' EACCES
		echo one | tee lists/soft >lists/hard
		becomes_denied soft/one
		becomes_denied hard/one
		answers 'cat soft/two hard/two outer/two notes' ordinary
		finish
	done
}

@test "masks follow a directory that is renamed under a read-only sandbox, with no help from the helper" {
	mkdir -p one/{1..70}
	echo SECRET | tee one/{1..70}/.env >/dev/null
	touch one/{1..70}/{a,b,c}
	echo ordinary >one/7/notes
	OPTIONS=(--read-only)
	begin
	kill -STOP "$(helper_of "$SESSION")"
	mv one/7 one/moved
	ask 'grep -c one/moved/.env /proc/self/mountinfo; cat one/moved/notes'
	kill -CONT "$(helper_of "$SESSION")"
	assert_output $'1\nordinary'
	answers 'probe read one/moved/.env' EACCES
	finish
}

@test "what the host mounts in the workspace during a command stays out of the sandbox" {
	require_root "to mount"
	mount -t tmpfs tmpfs "$PWD"
	mount --make-shared "$PWD"
	cd "$PWD"
	mkdir early late "$SCRATCH/disk"
	echo SECRET >"$SCRATCH/disk/.env"
	echo ordinary >"$SCRATCH/disk/notes"
	mount --bind "$SCRATCH/disk" early
	for option in --mount-budget=512 --read-only; do
		OPTIONS=("$option")
		begin
		mount --bind "$SCRATCH/disk" late
		answers 'probe read late/.env; probe read early/.env; cat early/notes' $'ENOENT\nEACCES\nordinary'
		finish
		umount late
	done
}

@test "a config that git replaces on the host is protected again, and kept" {
	make_repository
	begin
	git config core.pager less
	wait_until answers 'git config core.pager' less
	ask 'git config core.pager planted'
	finish
	assert_equal "$(git config core.pager)" less
}

@test "a config that the host saves by an exchange of names is kept at its next save" {
	make_repository
	begin
	cp .git/config .git/saved
	probe rename .git/saved .git/config exchange
	answers 'git config core.bare' false
	git config core.pager less
	finish
	assert_equal "$(git config core.pager)" less
}

# with_watch_limits MARKS WATCHES: the limits of a user namespace hold for all below it.
with_watch_limits() {
	use sandbox mask
	mkdir -p a/b c/d e
	echo nothing >e/.cursorignore
	echo ordinary >e/private
	prepare_launch 'while read -r line; do eval "$line" 2>&1; echo .; done'
	begin_with unshare -Ur sh -c 'echo $1 >/proc/sys/user/max_fanotify_marks &&
		echo $2 >/proc/sys/user/max_inotify_watches && shift 2 && exec "$@"' - "$@" "${LAUNCH[@]}"
	sed -i s/SECRET/SECRET2/ .env
	echo SECRET | tee a/b/new.key >c/d/new.key
	becomes_denied .env
	becomes_denied a/b/new.key
	becomes_denied c/d/new.key
	answers 'cat e/private' ordinary
	echo private >>e/.cursorignore
	becomes_denied e/private
	answers 'echo x >c/d/.vscode; cat notes' ordinary
	finish
	[ ! -e c/d/.vscode ]
}

@test "without fanotify, inotify watches" { with_watch_limits 0 1000; }
@test "with too few watches, the rest is polled" { with_watch_limits 3 3; }
@test "with no watch at all, everything is polled" { with_watch_limits 0 0; }

@test "a named sandbox on many directories leaves an editor its inotify watches" {
	mkdir d{1..300}
	unshare -Ur sh -ec 'echo 300 >/proc/sys/user/max_inotify_watches
		paddock sandbox --name large -- true
		trap "paddock delete large" EXIT
		python3 -c "$0"
		echo SECRET >d7/.env
		! paddock sandbox --name large -- cat d7/.env' 'import ctypes
libc = ctypes.CDLL(None)
editor = libc.inotify_init()
assert all(libc.inotify_add_watch(editor, b"d%d" % n, 2) > 0 for n in range(1, 301))'
}

@test "a match whose event is lost to a full queue is still found" {
	local helper events
	events=$(</proc/sys/fs/fanotify/max_queued_events)
	((events <= 65536)) || skip "the kernel's queue is too long to fill"
	use sandbox mask
	begin
	echo SECRET >first.key
	becomes_denied first.key
	helper=$(helper_of "$SESSION")
	kill -STOP "$helper"
	defer kill -CONT "$helper"
	perl -e 'for (0 .. $ARGV[0]) { rename "notes", "n$_"; rename "n$_", "notes" }' "$events"
	echo SECRET >config/lost.key
	kill -CONT "$helper"
	becomes_denied config/lost.key
	answers 'cat notes' ordinary
	finish
}
