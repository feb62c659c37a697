#!/usr/bin/env bats
# Denied means refused, and everything else is ordinary.
# bats file_tags=both
# shellcheck disable=SC2016,SC2034,SC2154

load ../lib/deny

refuses_everything() {
	use "$@"
	inside "$ATTEMPTS"
	assert_attempts_failed
}

@test "masks refuse everything in a sandbox" { refuses_everything sandbox mask; }
@test "many masks refuse everything in a read-only sandbox" { refuses_everything sandbox crowd; }
@test "a view refuses everything in a sandbox" { refuses_everything sandbox view; }
@test "masks refuse a process that may override modes" { refuses_everything bundle mask; }
@test "an overlay refuses a process that may override modes" { refuses_everything plain overlay; }
@test "a view refuses a process that may override modes" { refuses_everything bundle view; }

@test "a pinned directory stays put, yet files move and link across it" {
	use sandbox mask
	inside 'probe rename config moved; probe rename notes config/a; probe link config/a b
		mkdir config/d; probe rename config/d d'
	assert_output EBUSY
	assert_equal "$(cat b config/a)" $'ordinary\nordinary'
	[ -d d ]
}

@test "a mask has the size, mtime and executable bit of its file" {
	use sandbox mask
	chmod 755 .env
	touch -d '2020-02-02 02:02:02.5' .env
	inside 'stat -c "%F %s %.9Y %A" .env; ./.env 2>/dev/null || echo refused'
	assert_output "$(stat -c '%F %s %.9Y' .env) --wx------"$'\nrefused'
}

@test "without FUSE, a sandbox and an annotated bundle get masks and no overlay" {
	for door in sandbox bundle; do
		mkdir "$SCRATCH/for-$door" && cd "$SCRATCH/for-$door"
		use $door crowd
		inside 'grep -c "\.key " /proc/self/mountinfo; cat *.key notes 2>/dev/null'
		assert_output $'70\nordinary'
	done
}

@test "an overlay is one mount, and keeps the modes and times of its directories" {
	use plain overlay
	chmod 2750 config
	touch -d 2020-02-02 config
	inside 'stat -c "%a %Y" config; grep -c " $PWD/" /proc/self/mountinfo'
	assert_output "$(stat -c '%a %Y' config)"$'\n0'
}

@test "another user's private directory keeps its owner in an overlay, and still serves that user" {
	require_root "to have two users"
	use plain overlay
	chown -R 1234:1234 config
	chmod 700 config
	edit_config '.process += {user: {uid: 1234, gid: 1234}, capabilities: {}}'
	inside 'stat -c "%a %u" config; probe read config/secret.yml; cat config/notes'
	assert_output $'700 1234\nEACCES\nordinary'
	edit_config '.process.user.uid = 1235'
	inside 'probe read config/notes'
	assert_output EACCES
}

@test "a directory keeps its access control list in an overlay" {
	require_root "to have two users"
	use plain overlay
	# Its owner and user 1234 may enter it. Its group, 1235, may not, though the mode shows r-x.
	python3 -Sc 'import os, struct
entries = [(1, 7, -1), (2, 5, 1234), (4, 0, -1), (16, 5, -1), (32, 0, -1)]
os.chown("config", 0, 1235)
os.setxattr("config", "system.posix_acl_access",
    struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries))'
	edit_config '.process += {user: {uid: 1235, gid: 1235}, capabilities: {}}'
	inside 'probe read config/notes'
	assert_output EACCES
	edit_config '.process.user = {uid: 1234, gid: 1234}'
	inside 'probe read config/secret.yml; cat config/notes'
	assert_output $'EACCES\nordinary'
}

@test "a mount below an overlay stays in view, with its own secrets denied" {
	require_root "to mount"
	use plain overlay
	mount --mkdir -t tmpfs tmpfs below
	echo SECRET >below/a.key
	echo ordinary >below/notes
	inside 'probe read below/a.key; probe read 7.key; cat below/notes'
	assert_output $'EACCES\nEACCES\nordinary'
}

@test "a view and an overlay forbid what the mount under them does" {
	require_root "to mount"
	for way in "sandbox view" "plain overlay"; do
		read -r door mechanism <<<"$way"
		for options in nosymfollow,noexec,nosuid rw; do
			mount --mkdir -t tmpfs -o $options tmpfs "$SCRATCH/$mechanism-$options"
			cd "$SCRATCH/$mechanism-$options"
			rm -rf "$SCRATCH/bundle"
			use "$door" "$mechanism"
			ln -s notes link
			cp "$(command -v busybox)" true
			inside 'grep " $PWD " /proc/self/mountinfo | tail -1 | grep -oE "nosuid|- (fuse|overlay)" | uniq
				probe read link; ./true 2>/dev/null && echo ran'
			if [ $options = rw ]; then
				assert_output_matches $'- (fuse|overlay)\nordinary\nran$'
			else
				assert_output_matches $'^nosuid\n- (fuse|overlay)\nELOOP$'
			fi
		done
	done
}

@test "hundreds of masks and pins need few descriptors" {
	mkdir d{1..200}
	echo SECRET | tee d{1..200}/secret >/dev/null
	touch d{1..200}/{a,b,c}
	ulimit -n 64
	OPTIONS=(--deny '/d*/secret')
	inside 'cat d*/secret 2>/dev/null; cat d*/a && echo ordinary'
	assert_output ordinary
}

@test "a masked path of a plain bundle reads as empty, and no write reaches it" {
	make_bundle sh -c 'cat /file; ls /dir; probe write /file x; probe write /dir/new x; cat /open'
	mkdir "$ROOTFS/dir"
	echo SECRET | tee "$ROOTFS/file" >"$ROOTFS/dir/file"
	echo ordinary >"$ROOTFS/open"
	ln -s /dir "$ROOTFS/link"
	edit_config '.root.readonly = false | .linux.maskedPaths = ["/file", "/link", "/absent", "/file/x"]'
	run paddock run blank
	assert_output $'EROFS\nordinary'
	assert_equal "$(<"$ROOTFS/file")" SECRET
}

@test "a nested user namespace neither opens a mask nor removes it" {
	use bundle mask
	edit_config 'del(.annotations["run.paddock.workspace"], .annotations["run.paddock.policy"]) |
		.annotations["run.paddock.landlock"] = "off" | .linux.maskedPaths += ["/ws/.env"] |
		.process.capabilities |= map_values(. + ["CAP_SETFCAP"])'
	inside 'unshare -Urm sh -c "umount .env; cat .env; probe write .env x; cat notes"'
	assert_output ordinary
	assert_contains "$(<"$SCRATCH/work/.env")" SECRET
}

@test "where the kernel allows no further overlay, each match is masked instead" {
	require_root "to stack file systems"
	use plain overlay
	mkdir "$SCRATCH"/{empty,once,twice}
	mount -t overlay -o "lowerdir=$PWD:$SCRATCH/empty" overlay "$SCRATCH/once"
	mount -t overlay -o "lowerdir=$SCRATCH/once:$SCRATCH/empty" overlay "$SCRATCH/twice"
	edit_config --arg source "$SCRATCH/twice" '.mounts[-1].source = $source'
	inside "$ATTEMPTS"
	assert_attempts_failed
	inside 'cat *.key 2>/dev/null; grep -c "\.key " /proc/self/mountinfo'
	assert_output 70
}

@test "a secret below a directory that cannot be searched stays denied when that opens" {
	use sandbox mask
	mkdir -p "$HOME/closed/inner" "$HOME/open"
	echo SECRET >"$HOME/closed/inner/secret"
	echo ordinary >"$HOME/open/notes"
	chmod 0 "$HOME/closed"
	! is_root || chown 4343 "$HOME/closed"
	OPTIONS+=(--deny-path "$HOME/closed/inner/secret")
	begin
	chmod 755 "$HOME/closed"
	answers 'probe read ~/closed/inner/secret' EACCES
	answers 'cat ~/open/notes' ordinary
	finish
}

@test "a bundle's root can be a read-only path, and cannot be a masked one" {
	make_bundle sh -c 'probe write /file x && echo written'
	edit_config '.root.readonly = false'
	assert_equal "$(paddock run plain)" written
	edit_config '.linux.readonlyPaths += ["/"]'
	run paddock run plain
	assert_output EROFS
	edit_config '.linux.maskedPaths += ["/"]'
	run paddock run plain
	assert_failure
	assert_output_has "the root directory cannot be denied"
}

@test "an annotation's read-only type holds on a writable mount" {
	use bundle mask
	inside 'probe write notes x && echo written'
	assert_output written
	edit_config '.annotations["run.paddock.policy"] = ({type: "workspace_readonly"} | tojson)'
	inside 'probe write notes x; probe write new x; probe read .env; cat config/notes'
	assert_output $'EROFS\nEROFS\nEACCES\nordinary'
}

@test "without the overlay file system, a container that could open a mask is refused with the fix" {
	require_command strace
	allow_tracer
	make_bundle probe read /work/.env
	echo SECRET >"$SCRATCH/work/.env"
	edit_config --arg work "$SCRATCH/work" '.annotations["run.paddock.workspace"] = "/work" |
		.mounts += [{destination: "/work", source: $work, options: ["bind"]}]'
	strace -f -o calls -e trace=fsopen paddock run box || :
	local nth
	nth=$(grep -F 'fsopen(' calls | grep -nm1 overlay | cut -d: -f1)
	run strace -f -o calls -e trace=fsopen -e "inject=fsopen:error=ENODEV:when=$nth" paddock run box
	assert_line EACCES
	edit_config '.process.capabilities[] += ["CAP_DAC_OVERRIDE"]'
	run strace -f -o calls -e trace=fsopen -e "inject=fsopen:error=ENODEV:when=$nth" paddock run box
	assert_output_has "to fix: load the overlay module"
}
