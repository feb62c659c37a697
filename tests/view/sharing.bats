#!/usr/bin/env bats
# Files that a sandbox maps while the host or another sandbox does.
# WRITER_RUNS=40 asks for the full form of the first test, which takes minutes. It appends its
# counts to $WRITER_LOG.
# bats file_tags=both
# shellcheck disable=SC2016 # the scripts are for the sandbox's shell

load ../lib/helpers
load ../lib/view

setup() {
	common_setup
	cp "$SOURCE/tests/tools/view-writers.py" writers.py
}

# make_denied COUNT beside|scattered: data/ with that many files that .cursorignore names.
make_denied() {
	mkdir data
	echo '*.bin' >.cursorignore
	touch data/README
	if [ "$2" = beside ]; then
		seq -f data/%g.bin "$1" | xargs touch
	else
		seq -f data/%g $(($1 / 10)) | xargs mkdir
		seq $(($1 / 10)) | awk '{ print "data/" $1 "/README"
			for (i = 0; i < 10; i++) print "data/" $1 "/" i ".bin" }' | xargs touch
	fi
}

# on host|one-off|named|budget-0 NAME COMMAND...
on() {
	case $1 in
	host) "${@:3}" ;;
	one-off) paddock sandbox -- "${@:3}" ;;
	named) paddock sandbox --name "$2" -- "${@:3}" ;;
	budget-0) viewed -- "${@:3}" ;;
	esac
}

# race FORMAT PLACE PLACE: two writers make a database. Adds to $WAITED and $FAILED.
race() {
	local path=data/$1-$((++RACES)) added waits errors total=0 name pid
	on "$2" a python3 -S writers.py write "$1" "$path" a 300 >"$SCRATCH/a" 3>&- &
	pid=$!
	on "$3" b python3 -S writers.py write "$1" "$path" b 300 >"$SCRATCH/b"
	wait $pid
	for name in a b; do
		read -r added waits errors <"$SCRATCH/$name"
		((total += added, WAITED += waits > 0, FAILED += errors > 0)) || :
	done
	assert_equal "$* $(python3 -S writers.py count "$1" "$path")" "$* $total"
}

# Each run has another pair of places, and both databases.
race_in_full() {
	local pairs=("host one-off" "one-off one-off" "host named" "named named") count layout run format
	for count in 70 3000 50000; do
		for layout in beside scattered; do
			make_denied $count $layout
			for format in sqlite lmdb; do
				WAITED=0 FAILED=0
				# shellcheck disable=SC2086 # two words
				for ((run = 0; run < WRITER_RUNS; run++)); do race $format ${pairs[run % 4]}; done
				echo "$format, $count $layout, uid $EUID: of $((2 * WRITER_RUNS)) writers, $WAITED waited and $FAILED got errors" >>"${WRITER_LOG:-/dev/null}"
			done
			delete_containers "$STATE_ROOT"
			rm -r data
		done
	done
}

@test "two writers of one database both succeed, and lose no row" {
	[ -z "${WRITER_RUNS-}" ] || { race_in_full && return; }
	make_denied 3000 beside
	paddock plan | grep -q '^view .* data/'
	race sqlite host one-off
	race sqlite named budget-0
	race lmdb host named
	race counter host one-off
	assert_equal "$FAILED" 0
}

@test "a directory with ordinary files gets masks while the budget allows" {
	make_denied 70 beside
	run paddock plan
	refute grep -q '^view' <<<"$output"
	paddock plan --mount-budget 60 | grep -q '^view .* data/'
}

@test "a mapping shows the host's writes at once, and the host's shows the sandbox's" {
	cat >echo.py <<-'END'
		import mmap, os, sys, time
		pages = mmap.mmap(os.open("pages", os.O_RDWR), 2)
		mine, deadline = int(sys.argv[1]), time.monotonic() + 20
		for turn in range(1, 20):
		    pages[mine] = turn
		    while pages[1 - mine] < turn:
		        assert time.monotonic() < deadline
		        time.sleep(0.001)
	END
	truncate -s 2 pages
	background python3 -S echo.py 0
	viewed -- python3 -S echo.py 1
}

# counts FORMAT ROWS. Late news of the host's write can make one open fail, but never give old rows.
counts() {
	local found
	for _ in 1 2 3 4 5; do
		found=$(inside "python3 -S writers.py count $1 $1") || :
		[[ $found == *'Errno 19'* ]] || break
	done
	assert_equal "$found" "$2"
}

@test "a reader of a database sees each row that the host has committed, and cp copies it" {
	start_shell
	for format in sqlite lmdb; do
		touch $format.{ready,open}.{a,b}
		python3 -S writers.py write $format $format a 5
		counts $format 5
		python3 -S writers.py write $format $format b 5
		counts $format 10
		wait_until inside "cp $format copy"
		cmp $format copy
	done
}

@test "a file that is open for mapping can be renamed, linked and removed, and leaves no mount" {
	run viewed -- python3 -Sc 'import os
for turn in range(50):
    fd = os.open("a", os.O_RDWR | os.O_CREAT)
    os.write(fd, b"text")
    assert os.stat("a").st_size == 4 and os.stat("a").st_ino == os.fstat(fd).st_ino
    reader = os.open("a", os.O_RDONLY)
    assert os.pread(reader, 4, 0) == b"text"
    os.close(os.open("a", os.O_RDWR)), os.rename("a", "b")
    os.close(os.open("b", os.O_RDWR)), os.link("b", "c"), os.unlink("c")
    os.close(os.open("b", os.O_RDWR)), os.unlink("b")
    os.close(fd), os.close(reader)
print(sum(os.getcwd() + "/" in line for line in open("/proc/self/mountinfo")))'
	assert_output 0
}

@test "a denied or protected file is not opened for mapping, by any name" {
	echo SECRET >.env
	echo text | tee kept >plain
	run --separate-stderr viewed --protect kept -- bash -c 'for name in .env kept .env.new plain; do
		(exec 4<>$name) 2>/dev/null && echo $name; done'
	assert_output plain
	[ ! -e .env.new ]
}

@test "a loop that waits for a lock file's name and descriptor to agree ends" {
	viewed -- python3 -Sc 'import os
assert any(os.path.samestat(os.fstat(os.open("lock", os.O_RDWR | os.O_CREAT)), os.stat("lock"))
           for _ in range(50))'
}

@test "a descriptor that cannot be given the real file can be written, but not mapped" {
	echo text >file
	run viewed -- python3 -Sc 'import mmap, os
fd = os.open("/proc/self/fd/%d" % os.open("file", os.O_RDONLY), os.O_RDWR)
os.write(fd, b"T")
mmap.mmap(fd, 4)'
	assert_output_has "No such device"
	assert_equal "$(<file)" Text
}

@test "a page that the host has changed is not overwritten from an older copy" {
	cat >map.py <<-'END'
		import mmap, os, sys, time
		fd = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT | os.O_EXCL)
		os.ftruncate(fd, 8192)
		pages = mmap.mmap(fd, 8192)
		pages[0] = ord("s")
		open(sys.argv[1] + ".mapped", "w").close()
		while not os.path.exists(sys.argv[1] + ".changed"): time.sleep(0.01)
	END
	change() {
		wait_until test -e "$1.mapped"
		python3 -Sc 'import mmap, os, sys
mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 0)[int(sys.argv[2])] = ord("h")' "$@"
		touch "$1.changed"
	}
	background change apart 4096
	viewed -- python3 -S map.py apart
	assert_equal "$(tr -d '\0' <apart)" sh
	background change same 1
	run viewed -- python3 -S map.py same
	assert_failure
	assert_output_has "the same page was changed outside the sandbox"
	assert_equal "$(tr -d '\0' <same)" h
}

@test "a write to a mapping that the disk has no room for fails, even after the file is closed" {
	require_root "to mount a small file system"
	mount -t tmpfs -o size=256k tmpfs "$PWD"
	cd "$PWD"
	local flags name script='import ctypes, os, sys
size, libc = int(sys.argv[1]) << 10, ctypes.CDLL(None)
fd = os.open("file", os.O_RDWR | os.O_CREAT | getattr(os, sys.argv[2]))
os.ftruncate(fd, size)
libc.mmap.restype = ctypes.c_void_p
pages = ctypes.c_void_p(libc.mmap(None, size, 3, 1, fd, 0))
os.close(fd)
ctypes.memset(pages, ord("x"), size)
libc.munmap(pages, size)'
	has_room() { (($(stat -fc '%a * %S' .) >= 192 << 10)); }
	for name in "" --name=day; do
		for flags in O_TRUNC O_EXCL; do
			wait_until has_room # a helper lets go of a removed file a moment later
			viewed $name -- python3 -Sc "$script" 128 $flags
			assert_equal "$(tr -cd x <file | wc -c)" $((128 << 10))
			rm file
			run viewed $name -- python3 -Sc "$script" 320 $flags
			assert_failure
			[ $flags = O_TRUNC ] || assert_output_has "no space left"
			rm file
		done
	done
}

@test "writers that open a database for each row get no error, as its log comes and goes" {
	cat >reopen.py <<-'END'
		import sqlite3
		for row in range(300):
		    db = sqlite3.connect("db", timeout=60, isolation_level=None)
		    db.executescript("pragma synchronous=off; insert into rows values (1)")
		    db.close()
	END
	python3 -Sc 'import sqlite3
sqlite3.connect("db").executescript("pragma journal_mode=wal; create table rows (key)")'
	viewed -- python3 -S reopen.py 3>&- &
	viewed -- python3 -S reopen.py
	wait $!
	assert_equal "$(python3 -S writers.py count sqlite db)" 600
}
