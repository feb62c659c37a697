#!/usr/bin/env bats
# Lines of ignore files that git would read otherwise than their author meant.
# bats file_tags=both
load ../lib/helpers
load ../lib/sandbox

# assert_line_denies LINE PATH...: and neither a near miss nor a notice comes of it.
assert_line_denies() {
	local path
	printf '%s\n' "$1" >.cursorignore
	for path in "${@:2}" secrets.txt; do put "$path"; done
	assert_equal "$1: $(verdicts read "${@:2}" secrets.txt)$(without_refusals <"$SCRATCH/notices")" "$1: secrets.txt"
}

@test "a line denies what it was meant to, as well as what it says" {
	assert_line_denies ./secrets/ secrets/a
	assert_line_denies 'secrets\a' secrets/a secretsa
	assert_line_denies ".\\secrets\\" secrets/a
	assert_line_denies 'secrets\*.pem' secrets/b.pem
	assert_line_denies 'secrets//a' secrets/a
	assert_line_denies '*.key # keys' a.key 'a.key # keys'
	assert_line_denies '"b.key"' b.key '"b.key"'
	assert_line_denies "  - 'my b.key'," 'my b.key'
	assert_line_denies '*.{key,pem}' a.key sub/a.pem
	assert_line_denies '{a,b{1,2}}.{key,pem}' a.key b2.pem
	assert_line_denies '*.key *.pem' a.key a.pem
	assert_line_denies '"a.key", "b.key"' a.key b.key
	assert_line_denies "$PWD/secrets/a" secrets/a
	assert_line_denies '~'/../work/secrets/ secrets/a
	assert_line_denies '".\secrets\a.{pem,key}" # old' secrets/a.pem secrets/a.key
}

@test "what a line meant stays in its directory, and a later line can take it back" {
	put svc/.cursorignore $'./a.key\n*.{pem,crt}\n!ca.pem\nmy notes'
	for file in a.key svc/{a.key,x/a.key,a.pem,ca.pem,my,notes}; do put "$file"; done
	assert_refused read svc/{a.key,a.pem}
	assert_allowed read a.key svc/{x/a.key,ca.pem,my,notes}
}

@test "a line that cannot be followed gets a notice that names it" {
	local line
	for line in ../other/key '~'/.aws /home/someone/key "$SCRATCH/key" 'C:\keys' '^key.*$' \
		'*.(key|pem)' '[key' '{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}'; do
		put .cursorignore $'# keys\n'"$line"
		run inside true
		assert_success
		assert_output_has '.cursorignore:2: this '
	done
	put .cursorignore $'/tmp/\n/var/log/\n/etc/\n~$*\n*$py.class\n{{name}}/a\n\\#*#'
	run inside true
	assert_output ''
}

# host_adds_during_a_command TEXT [OPTION...]: as svc/.cursorignore. It returns once svc/priv.pem is refused.
# The command never rests, so that nothing shows the file to be the host's.
host_adds_during_a_command() {
	put svc/priv.pem
	put svc/ca.pem
	background inside 'touch started; while probe open read svc/priv.pem; do :; done' \
		--timeout 30 "${@:2}" >/dev/null 2>&1
	wait_until test -e started
	put ../new "$1"
	mv ../new svc/.cursorignore
	wait $!
}

@test "a file with an exception that the host adds during a command stays, and holds" {
	host_adds_during_a_command $'*.pem\n!ca.pem'
	assert_equal "$(<svc/.cursorignore)" $'*.pem\n!ca.pem'
	assert_refused read svc/priv.pem
	assert_allowed read svc/ca.pem
}

@test "it does in a named sandbox too" {
	defer paddock delete --force k
	host_adds_during_a_command $'*.pem\n!ca.pem' --name k
	assert_refused read svc/priv.pem -- --name k
	assert_allowed read svc/{ca.pem,.cursorignore} -- --name k
	assert_equal "$(<svc/.cursorignore)" $'*.pem\n!ca.pem'
}

@test "a new file that could lift another's lines keeps its denies" {
	put .cursorignore '*.key'
	put svc/a.key
	host_adds_during_a_command $'*.pem\n!a.key'
	assert_refused read svc/priv.pem svc/a.key
	assert_contains "$(paddock status)" svc/.cursorignore
}

@test "a command's exception lifts nothing, even of a line that is written later" {
	put .cursorignore $'*.pem\nvault/'
	for file in svc/{ca.pem,ca.key,ca.crt,vault/a}; do put "$file"; done
	inside 'printf "%s\n" "ca.*" "!ca.*" vault "!vault" >svc/.cursorignore'
	echo '*.key' >>.cursorignore
	assert_refused read svc/{ca.pem,ca.key,vault/a}
	assert_allowed read svc/{ca.crt,.cursorignore}
}

@test "a line that is an exception only where the file now lies counts as none" {
	put .cursorignore '*.pem'
	mkdir svc
	inside 'printf "%s\n" "$PWD/svc/ca.pem" "!/ca.pem" >svc/.cursorignore'
	refute grep '!' svc/.cursorignore
	grep ca.pem svc/.cursorignore
}

@test "the user's inner file can still take back an outer file's line" {
	put .cursorignore '*.pem'
	put svc/.cursorignore $'*.key\n!ca.pem'
	for file in svc/{ca.pem,priv.pem}; do put "$file"; done
	assert_refused read svc/priv.pem
	assert_allowed read svc/ca.pem
}
