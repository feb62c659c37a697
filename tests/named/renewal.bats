#!/usr/bin/env bats
# Each command of a named sandbox gets today's plan, while the jobs of earlier commands go on.
# bats file_tags=both
load ../lib/helpers
load ../lib/sandbox

named() { paddock sandbox --name day "$@"; }

tree_of_next_command() { named "$@" -- readlink /proc/self/ns/mnt; }

has_lasting_tree() { [ "$(tree_of_next_command "$@")" = "$(tree_of_next_command "$@")" ]; }

# start_job [OPTION...]: a background shell, which ask_job hands commands to through /tmp.
start_job() {
	named "$@" -- sh -c 'mkfifo /tmp/questions /tmp/answers
		while :; do sh /tmp/questions >/tmp/answer 2>&1; cat /tmp/answer >/tmp/answers; done >/dev/null 2>&1 &'
}

ask_job() {
	paddock sandbox -- sh -c 'echo "$0" >/tmp/questions; cat /tmp/answers' "$1"
}

set_policy() { put ~/.config/paddock/sandbox.json "$1"; }

@test "ordinary work needs no new plan" {
	put .env SECRET
	make_repository
	wait_until has_lasting_tree
	local tree
	tree=$(tree_of_next_command)
	named -- sh -ec 'mkdir -p src/deep; echo 1 >src/deep/a; mv src lib; rm -r lib/deep; git log >/tmp/log'
	echo edited >a
	mkdir new
	touch new/b
	assert_equal "$(tree_of_next_command)" "$tree"
	put new/.env SECRET
	[ "$(tree_of_next_command)" != "$tree" ]
}

@test "what the host sets up for git to run is protected from the next command on" {
	make_repository
	put tools/hooks/pre-commit
	put tools/included.cfg ""
	put tools/script
	put settings/settings.json
	mkdir earlier
	ln -s earlier .claude
	start_job
	named -- touch tools/hooks/pre-commit tools/included.cfg tools/script settings/settings.json
	git config core.hooksPath tools/hooks
	git config include.path ../tools/included.cfg
	ln -s ../../tools/script .git/hooks/post-merge
	ln -sfn settings .claude
	for path in tools/hooks/pre-commit tools/included.cfg tools/script settings/settings.json; do
		run named -- probe write "$path" planted
		assert_output_has "held the change to $path"
		assert_equal "$(ask_job "probe write $path planted")" EROFS
		refute grep planted "$path"
	done
	named -- touch tools/other
}

@test "a token that the host adds is hidden from the next command, and from running jobs" {
	make_repository
	put values SECRET
	start_job
	git remote add origin https://me:ghp_SECRET0123456789abcdefghij0123456789@example.test/a.git
	printf 'fund=false\n//example.test/:_authToken=SECRET\n' >.npmrc
	ln -s values .env
	run named -- sh -c 'cat .git/config .npmrc values; git remote'
	assert_output_lacks SECRET
	assert_output_has fund=false
	assert_output_has origin
	run ask_job 'cat .git/config .npmrc values'
	assert_output_lacks SECRET
	assert_output_has fund=false
}

@test "a project's secret that the host adds is hidden from the next command, whatever its name" {
	mkdir infra
	start_job
	for name in terraform.tfvars prod.env .dev.vars.staging id_rsa; do
		wait_until has_lasting_tree
		put "infra/$name" SECRET
		put "infra/$name.txt" ordinary
		run named -- cat "infra/$name"
		assert_output_lacks SECRET
		refute grep SECRET <<<"$(ask_job "cat infra/$name")"
	done
	assert_equal "$(named -- cat infra/prod.env.txt)" ordinary
}

@test "each command has its own caller's limits, priority and processors" {
	local show='ulimit -n; ulimit -Hf; nice; grep Cpus_allowed_list /proc/self/status'
	start_job
	for setting in 'ulimit -n 200' 'ulimit -f 90000' : 'renice -n 3 -p $$' 'taskset -pc 0 $$' :; do
		assert_equal "$(sh -c "$setting >/dev/null; paddock sandbox --name day -- sh -c '$show'")" \
			"$(sh -c "$setting >/dev/null; $show")"
	done
}

@test "a named sandbox and a new one agree after any steps of the host" {
	run "$SOURCE/tests/tools/named-agrees" "${AGREE_SEED:-1}" "${AGREE_RUNS:-3}"
	assert_success
}

@test "the next command gets the user's new settings" {
	unset GIT_AUTHOR_EMAIL
	printf '[user]\nemail = old@example.test\n[http]\nextraHeader = Authorization: Bearer SECRET\n' >~/.gitconfig
	make_repository
	start_job
	git config --global user.email new@example.test
	printf 'registry=https://company.test/\n_authToken=SECRET\n' >~/.npmrc
	run named -- sh -c 'git commit -q --allow-empty -m x && git log -1 --format=%ae && cat ~/.npmrc'
	assert_output_has $'new@example.test\nregistry=https://company.test/'
	assert_output_lacks SECRET
}

@test "git works after the host has switched to a branch with another tracked secret" {
	put .env ONE
	make_repository
	git checkout -qb other
	put .env 'TWO, and longer'
	commit_all
	git checkout -q main
	start_job
	git checkout -q other
	named -- sh -ec 'echo edited >a; git add -A; git commit -qam edit'
	assert_equal "$(git show --format= --name-only)" a
}

@test "an ignore line counts from the next command on, and no longer once it is removed" {
	put notes SECRET
	start_job
	echo notes >.cursorignore
	run named -- cat notes
	assert_output_has "Permission denied"
	: >.cursorignore
	run named -- cat notes
	assert_output SECRET
}

@test "a hard link that the host makes to a denied file is denied to the next command" {
	put .env SECRET
	put ~/.ssh/id_rsa SECRET
	put notes ordinary
	wait_until has_lasting_tree
	ln .env ../copy
	run named -- cat ../copy notes
	assert_output_lacks SECRET
	wait_until has_lasting_tree
	ln ~/.ssh/id_rsa key
	run named -- cat key notes
	assert_output_lacks SECRET
	assert_output_has ordinary
}

@test "a deny that is added to the policy holds for running jobs, also after the host replaces the file" {
	put notes SECRET
	put config/private SECRET
	put other ordinary
	for budget in 512 0; do
		set_policy "{\"mountBudget\": $budget}"
		start_job
		assert_equal "$(ask_job 'cat notes')" SECRET
		set_policy "{\"mountBudget\": $budget, \"denyPatterns\": [\"notes\", \"/config/private\", \"*.new\"]}"
		named -- true
		run ask_job 'cat other; probe read notes; probe read config/private; probe rename config moved'
		assert_output $'ordinary\nEACCES\nEACCES\nEBUSY'
		sed -i s/SECRET/SECRET/ notes
		put later.new SECRET
		named -- true
		assert_equal "$(ask_job 'probe read notes; probe read later.new')" $'EACCES\nEACCES'
		named -- rm /tmp/questions /tmp/answers
		paddock delete day
	done
}

@test "after a new plan, a command still finds an earlier job by its socket, its files and /dev/shm" {
	mkdir ~/.cache # a cache that appears needs new rules of Landlock
	named -- sh -c 'echo shared >/dev/shm/note; probe echo /tmp/server >/tmp/log & echo $! >/tmp/pid'
	wait_until named -- grep -q ready /tmp/log
	local tree
	tree=$(tree_of_next_command)
	put .env SECRET
	set_policy '{"denyPatterns": ["notes"]}'
	[ "$(tree_of_next_command)" != "$tree" ]
	run named -- sh -ec 'probe connect /tmp/server hello; cat /dev/shm/note; ls /proc/$(cat /tmp/pid)/fd/ >/dev/null'
	assert_output_has hello
	assert_output_has shared
	assert_success
	run named -- sh -c 'cat /proc/$(cat /tmp/pid)/root/$PWD/.env'
	assert_output_has "Permission denied"
}

@test "a grant stays with its command, and its job keeps it" {
	put .env SECRET
	mkdir ../data
	start_job --read .env --write ../data
	named -- sh -c 'sleep 600 >/dev/null 2>&1 &'
	run named -- sh -c 'cat .env /proc/*/root/$PWD/.env /proc/*/cwd/.env; touch ../data/x /proc/*/cwd/../data/y'
	assert_output_lacks SECRET
	assert_equal "$(ls ../data)" ""
	assert_equal "$(ask_job 'cat .env; touch ../data/z; ls ../data; pgrep -cx sleep')" $'SECRET\nz\n1'
}

@test "a host that one command may reach is closed to the others, though they share a loopback" {
	serve_echo :8301
	start_job
	named --allow-host localhost:8301 -- sh -c 'probe echo :8302 >/tmp/log 2>&1 &'
	run named --allow-host localhost:8301 -- probe connect :8301 hello
	assert_output hello
	assert_equal "$(ask_job 'probe connect :8301 hello | grep -c hello')" 0
	wait_until named -- probe connect :8302 hello
	run named -- probe connect :8301 hello
	assert_output_has "paddock: denied connect localhost:8301"
	refute grep -x hello <<<"$output"
}

@test "a change to the policy's hosts holds for the next command and for running jobs" {
	serve_echo :8303
	start_job
	mkdir -p ~/.cache ~/.npm # which the job has no layers for
	set_policy '{"networkPolicy": {"allow": ["localhost:8303"]}}'
	assert_equal "$(named -- probe connect :8303 hello)" hello
	assert_equal "$(ask_job 'probe connect :8303 hello')" hello
	set_policy '{}'
	refute named -- probe connect :8303 hello
	assert_equal "$(ask_job 'probe connect :8303 hello')" ECONNREFUSED
}

@test "commands run after the host has cleaned /tmp or its caches, or cloned the workspace anew" {
	mkdir -p ~/.npm ~/.cache
	make_repository
	git clone -q . ../origin
	named -- sh -c 'probe echo :8304 >/dev/null 2>&1 &'
	wait_until named -- probe connect :8304
	local check='touch new /tmp/new ~/.npm/new && probe connect :8304 hello' work=$PWD
	named -- touch /tmp/marker.$$
	rm -r "$(dirname /tmp/paddock-tmp-*/*/marker.$$)"
	assert_equal "$(named -- sh -c "$check")" hello
	chmod -R u+rwX ~/.cache
	rm -r ~/.cache
	assert_equal "$(named -- sh -c "$check")" hello
	cd ..
	rm -rf "$work"
	git clone -q origin "$work"
	cd "$work"
	assert_equal "$(named -- sh -c "$check")" hello
	[ -e new ]
}

@test "the jobs of another release's sandbox go on under another name" {
	named -- sh -c 'sleep 604 >/dev/null 2>&1 &'
	local pid
	pid=$(container_field day pid)
	echo "another format" >"$STATE_ROOT/day/policy"
	run named -- echo runs
	assert_output_has "started by another release"
	assert_output_has runs
	pgrep -xf "sleep 604"
	paddock delete "day.$pid"
	refute pgrep -xf "sleep 604"
}

@test "an older tree ends with its last job, the sandbox once all is idle, and nothing is left" {
	touch file
	named --idle 1s -- sh -c 'until [ -e stop ]; do sleep 0.05; done >/dev/null 2>&1 &'
	for n in 1 2 3; do named --deny "name$n" -- true; done
	paddock sandbox --name other --idle 1s -- true
	wait_until refute has_status other running
	has_status day running
	touch stop
	wait_until refute has_status day running
	paddock delete day
	assert_equal "$(ls -A)" $'file\nstop'
}

@test "delete ends the jobs of every tree, and judges what they made" {
	touch file
	named -- sh -c 'sleep 605 >/dev/null 2>&1 &'
	named --deny name -- sh -c 'sleep 605 >/dev/null 2>&1 &'
	named --deny other -- sh -c '(until [ -e go ]; do :; done; echo {} >.mcp.json; exec sleep 605) >/dev/null 2>&1 &'
	touch go
	wait_until test "$(pgrep -cxf 'sleep 605')" -ge 2 -a -e go
	wait_until sh -c 'ls -A | grep -q mcp'
	paddock delete day
	refute pgrep -xf "sleep 605"
	assert_equal "$(ls -A)" $'file\ngo'
}

@test "a job that kills its tree's server ends the whole sandbox, and the next command gets a new one" {
	named -- sh -c 'sleep 606 >/dev/null 2>&1 &'
	named --deny name -- sh -c 'sleep 606 >/dev/null 2>&1 &'
	run named --deny name -- sh -c 'kill -KILL $(ps -o ppid= $PPID); sleep 606'
	wait_until refute pgrep -xf "sleep 606"
	named -- true
}

@test "a renewal that fails leaves the sandbox and its jobs as they were" {
	serve_echo :8305
	start_job
	run named --publish 8305 -- true
	assert_status 125
	assert_output_has "publish port 8305"
	assert_equal "$(ask_job 'echo alive')" alive
	assert_equal "$(named -- echo runs)" runs
}

@test "commands with different grants can start at once" {
	local pids=()
	put .env SECRET
	for n in 1 2 3 4 5 6; do
		if ((n % 2)); then named --read .env -- cat .env; else named -- probe read .env || :; fi >"$SCRATCH/out.$n" 2>/dev/null 3>&- &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	assert_equal "$(cat "$SCRATCH"/out.* | xargs)" "SECRET EACCES SECRET EACCES SECRET EACCES"
}
