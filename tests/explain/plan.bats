# `paddock plan`, and that a running container holds to it, at scale and under every name.
# shellcheck disable=SC2016
# bats file_tags=both

load ../lib/helpers

# The mounts of a container, less those of one with nothing to deny, are its deny mounts.
COUNT_MOUNTS='wc -l </proc/self/mountinfo'

planned() { paddock plan --json "${@:2}" | jq -r "$1"; }

@test "plan shows each match with its rule and mechanism, as text and as JSON" {
	mkdir config
	touch .env config/secret.yml notes
	echo /config/secret.yml >.cursorignore
	run paddock plan
	assert_success
	assert_output_matches 'mask +denied +\.env +"\.env", built-in defaults'
	assert_output_matches 'mask +denied +config/secret\.yml +"/config/secret\.yml", \.cursorignore:1'
	assert_output_matches 'pin +- +config/'
	assert_output_lacks notes
	assert_equal "$(planned '.mounts[] | select(.path | endswith("yml")) | .matches[0].source')" \
		"$PWD/.cursorignore:1"
	assert_equal "$(planned '.mountCount == (.mounts | length)')" true
}

@test "plan prints a hostile name as text" {
	touch $'a\e[2J\n.key'
	run paddock plan --deny '*.key'
	assert_output_has 'a\x1b[2J\x0a.key'
}

@test "plan names the budget that keeps ordinary files out of a view" {
	"$SOURCE/tests/tools/make-tree" large 2000 .
	run paddock plan --deny '*.key' --mount-budget 0
	assert_output_matches '5 matches, 2000 ordinary files.*ordinary files are behind a view.*--mount-budget ([0-9]+) avoids'
	run paddock plan --deny '*.key' --mount-budget "${BASH_REMATCH[1]}"
	assert_output_lacks view
}

@test "plan says that a tracked secret stays in git's history" {
	deny_dotenv_files
	git init -q
	touch -d '1 minute ago' .env
	run paddock plan
	assert_output_lacks history
	git add .env
	run paddock plan
	assert_output_has history
}

@test "plan takes a bundle or a policy's options, not both" {
	make_bundle
	run paddock plan --bundle .
	assert_output_matches 'blank +denied +/proc/kcore +maskedPaths'
	run paddock plan --bundle . --deny x
	assert_failure
	assert_output_has "either --bundle or"
}

@test "for random trees and rules, the sandbox refuses exactly what plan lists, under every budget" {
	run "$SOURCE/tests/tools/plan-agrees" 1 8
	assert_success
	assert_output "held mask pin placeholder read-only view"
	mkdir without-fuse && cd without-fuse
	touch libfuse3.so.{3,4}
	LD_LIBRARY_PATH=$PWD run "$SOURCE/tests/tools/plan-agrees" 1 3
	assert_success
	assert_output_matches "^mask( pin)?( placeholder)?( read-only)?$"
}

@test "a script runs in a Python project with 3,000 ignored files under .venv" {
	mkdir -p .venv/lib/package{1..600}
	for name in data{1..5}; do echo SECRET | tee .venv/lib/package{1..600}/"$name.bin" >/dev/null; done
	echo plain | tee .venv/lib/package{1..600}/module.py >/dev/null
	echo '*.bin' >.cursorignore
	run paddock sandbox -- sh -c '
		echo "for number in range(1, 11): print(number)" >print_numbers.py
		python3 print_numbers.py'
	assert_success
	assert_output "$(seq 10)"
	[ -f print_numbers.py ]
	run --separate-stderr paddock sandbox -- sh -c 'cat .venv/lib/*/* 2>/dev/null | uniq -c'
	assert_output_matches '^ *600 plain$'
}

@test "5,000 masked paths take at most 512 mounts, or 16 if read-only, and their neighbours can be read" {
	"$SOURCE/tests/tools/make-tree" scattered 5000 tree
	make_bundle sh -c "$COUNT_MOUNTS"
	edit_config --arg source "$SCRATCH/work/tree" \
		'.mounts += [{destination: "/ws", $source, options: ["rbind"]}]'
	local plain option limit
	plain=$(paddock run plain)
	set_script "$COUNT_MOUNTS; cat /ws/*/m7/*/* 2>/dev/null | uniq -c"
	edit_config '.linux.maskedPaths += [range(5000) |
		"/ws/p\(. / 400 | floor)/m\(. / 20 % 20)/d\(. % 20)/s0.key"]'
	for option in rw:512 ro:16; do
		limit=${option#*:}
		edit_config --arg option "${option%:*}" '.mounts[-1].options = ["rbind", $option]'
		run --separate-stderr paddock run masked
		assert_success
		((lines[0] - plain <= limit)) || fail "$((lines[0] - plain)) deny mounts"
		assert_output_matches '^[0-9]+[[:space:]]+5200 int value_0;$'
	done
}

@test "a whole directory takes as few mounts as one file, however many it holds" {
	mkdir data
	touch data/{1..2000} one
	assert_equal "$(paddock sandbox --deny 'data/**' -- sh -c "$COUNT_MOUNTS")" \
		"$(paddock sandbox --deny one -- sh -c "$COUNT_MOUNTS")"
	run paddock sandbox --deny 'data/**' -- sh -c 'cat one && cat data/1'
	assert_failure
	assert_output_has "data/1: Permission denied"
}

@test "a link to git's hooks is protected by both names, and cannot be swapped" {
	git init -q --template=
	mkdir scripts
	touch scripts/pre-push
	ln -s ../scripts .git/hooks
	ln -s absent .env
	ln -s .env.loop .env.loop
	ln -s work ../entrance
	for budget in 512 0; do
		run --separate-stderr paddock sandbox -w ../entrance --mount-budget $budget -- sh -c '
			touch .git/hooks/a scripts/b
			mv scripts old
			rm .git/hooks
			for try in "rm .env" "rm .env.loop" "touch ordinary"; do
				$try 2>/dev/null && echo "$try"
			done'
		assert_output "touch ordinary"
		assert_equal "$(readlink .git/hooks; ls -A .git/hooks/)" $'../scripts\npre-push'
		paddock discard >/dev/null
	done
}

@test "a command cannot free a file for the next by moving or closing what lies around it" {
	for budget in 512 0; do
		mkdir -p "$budget"/{config,nested/deep,closed,links/in,real,public} && cd "$budget"
		echo SECRET | tee config/secret.yml nested/deep/a.pem closed/.env real/target >/dev/null
		ln -s ../../real/target links/in/.env
		echo '*.pem' >nested/.cursorignore
		paddock sandbox --mount-budget $budget --deny config/secret.yml -- sh -c '
			mv config moved; mv nested/deep public; mv links/in in; mv real unreal
			true >nested/.cursorignore; echo "!*" >nested/deep/.cursorignore
			chmod 0 closed; echo ordinary >notes' 2>/dev/null
		run --separate-stderr paddock sandbox --mount-budget $budget --deny config/secret.yml -- \
			sh -c 'chmod 755 closed; cat notes; grep -rs SECRET .'
		chmod 755 closed
		assert_output ordinary
		cd ..
	done
}

@test "a running command cannot lift a rule for one that starts beside it" {
	mkdir mine theirs
	echo SECRET >theirs/a.key
	echo ordinary >mine/a.key
	echo '*.key' >.cursorignore
	echo '!a.key' >mine/.cursorignore
	background paddock sandbox -- sh -c \
		'while true; do echo "!a.key" >theirs/.cursorignore; touch started; sleep 0.02; done' 2>/dev/null
	local first=$!
	wait_until test -e started
	run --separate-stderr paddock sandbox -- cat mine/a.key theirs/a.key
	assert_output ordinary
	kill "$first"
	wait "$first" || :
	echo '!a.key' >theirs/.cursorignore
	run paddock sandbox -- cat theirs/a.key
	assert_output SECRET
}

@test "a hard link to a denied file is denied, and one to another file is not" {
	echo SECRET >.env
	echo ordinary >notes
	mkdir copies
	ln .env copies/one
	ln notes copies/two
	for budget in 512 0; do
		run --separate-stderr paddock sandbox --mount-budget $budget -- cat copies/one copies/two
		assert_output ordinary
	done
}

@test "where the workspace is the home directory, keys are denied and new files can be made" {
	mkdir "$HOME/.ssh"
	echo SECRET >"$HOME/.ssh/id_test"
	run --separate-stderr paddock sandbox -w "$HOME" -- sh -c '
		cd; echo ordinary >new; mv .ssh moved; cat new .ssh/id_test moved/id_test'
	assert_output ordinary
}

@test "a workspace that the host mounts twice is denied under both names, as are mounts below it" {
	require_root "to mount"
	mkdir -p inner "$HOME/elsewhere"
	mount -t tmpfs tmpfs inner
	echo SECRET | tee .env inner/.env >/dev/null
	echo ordinary | tee notes inner/notes >/dev/null
	mount --rbind . "$HOME/elsewhere"
	for options in "" "--mount-budget 0" "--read-only --mount-budget 1"; do
		# shellcheck disable=SC2086
		run --separate-stderr as_user paddock sandbox --read "$HOME" $options -- \
			cat {.,inner,"$HOME"/elsewhere{,/inner}}/{.env,notes}
		assert_equal "${lines[*]}" "ordinary ordinary ordinary ordinary"
	done
}

mount_stalled() {
	local fd
	mkdir -p "$1"
	# Nobody reads this descriptor, so every request waits until it is closed.
	exec {fd}<>/dev/fuse
	mount -ic -t fuse -o "fd=$fd,rootmode=40000,user_id=0,group_id=0,allow_other" stalled "$1"
	defer umount -lc "$1"
	defer eval "exec $fd>&-"
}

@test "a stalled mount holds up no start from outside the workspace, and no plan if it is denied" {
	require_root "to mount"
	mount_stalled "$HOME/stalled share"
	mount_stalled "$PWD/remote"
	run timeout -s KILL 20 paddock plan --deny /remote
	assert_output_matches 'mask +denied +remote/'
	run timeout -s KILL 20 paddock sandbox -w "$(mktemp -d -p "$HOME")" -- echo started
	assert_output started
}

@test "nor does one on a file system whose listings lack types" {
	require_root "to mount"
	require_command mkfs.ext4
	truncate -s 8M "$SCRATCH/disk"
	mkfs.ext4 -q -O ^filetype "$SCRATCH/disk"
	mount -o loop "$SCRATCH/disk" "$PWD" || skip "there is no loop device"
	cd "$PWD"
	mount_stalled "$PWD/remote"
	touch .env
	run timeout -s KILL 20 paddock plan --deny /remote
	assert_output_matches 'mask +denied +remote/'
	assert_output_matches 'mask +denied +.env'
}

@test "nor does one in a granted directory or an enclosing repository, whose .env files are denied" {
	require_root "to mount"
	git init -q .
	mkdir -p app db ~/granted/api ~/ram
	touch .env db/.env ~/granted/api/.env
	mount_stalled "$PWD/db/remote"
	mount_stalled ~/granted/remote
	mount -t ramfs ramfs ~/ram
	defer umount ~/ram
	echo secret >~/ram/file
	mount --bind ~/ram/file .env
	defer umount "$PWD/.env"
	for option in --read --write; do
		run timeout -s KILL 20 paddock sandbox -w app $option ~/granted -- \
			sh -c 'for file; do probe open read "$file"; done; echo started' - \
			../.env ../db/.env ~/granted/api/.env
		assert_equal "$(grep -v '^paddock:' <<<"$output" | xargs)" 'EACCES EACCES EACCES started'
	done
}

@test "thousands of mounts of one file system on the host take little memory, and hide no secret" {
	require_root "to mount"
	! grep -qa __asan_init "$PADDOCK" || skip "a sanitizer's shadow memory fits under no cap"
	mkdir "$SCRATCH/many" "$SCRATCH/second"
	echo SECRET >.env
	echo text >notes
	run unshare --mount sh -ec 'mount -t tmpfs tmpfs "$0/many"
		for turn in $(seq 11); do mount --mkdir --rbind "$0/many" "$0/many/$turn"; done
		mount --bind . "$0/second"
		ulimit -v 102400
		paddock sandbox -- cat "$0/second/notes" "$0/second/.env"' "$SCRATCH"
	assert_line text
	assert_output_has "second/.env: Permission denied"
}
