#!/usr/bin/env bats
# Approvals through the hook: a connection that waits, and grants that last.
# shellcheck disable=SC2016

load ../lib/helpers
load ../lib/agents
load ../lib/network

FETCH='curl -fsS -m 20 http://site.test/'

setup() {
	common_setup
	unset PADDOCK_SANDBOX CLAUDE_PROJECT_DIR CLAUDECODE CLAUDE_CODE_SHELL_PREFIX
	PERMISSIONS=$XDG_CONFIG_HOME/paddock/permissions.json
	find_network
	stay_on_one_host
	start_session claude
}

# The rewritten command, as the harness would run it.
agent_runs() {
	hook claude "$1"
	assert_decision "${2-allow}"
	run on_host bash -c "$(rewritten)" 3>&- 4>&-
}

has_question() { paddock status 2>&1 | grep -q -- '--allow-host site.test'; }

# answer_when_asked [OPTION]: the user, in a terminal of their own.
answer_when_asked() { wait_until has_question && paddock approve "$@" <<<"${ANSWER-}" >"$SCRATCH/asked"; }

do_not_wait() { save "$PERMISSIONS" '{"approvalWait": "1ms"}'; }

@test "a connection to a new host waits for the user, and goes on with no rerun" {
	answer_when_asked --once 3>&- &
	agent_runs "echo ran >>runs; $FETCH && $FETCH"
	assert_success
	assert_equal "$(<runs)" ran
	assert_contains "$(<"$SCRATCH/asked")" "Command:   echo ran >>runs; curl"
	do_not_wait
	agent_runs "$FETCH"
	assert_failure
}

@test "a no refuses the connection, and so does the time limit" {
	ANSWER=n answer_when_asked 3>&- &
	agent_runs "$FETCH"
	assert_failure
	assert_output_has "--allow-host site.test"
	do_not_wait
	agent_runs "${FETCH/site/pinned}"
	assert_failure
	assert_output_has "paddock approve"
}

@test "a host that the user named goes unasked, and a denied one is never asked about" {
	send_prompt claude '"prompt": "Read site.test and pinned.test"'
	save "$XDG_CONFIG_HOME/paddock/sandbox.json" '{"networkPolicy": {"deny": ["pinned.test"]}}'
	send_call claude "$FETCH"
	run on_host bash -c "$(rewritten)" 3>&- 4>&-
	assert_success
	send_call claude "${FETCH/site/pinned}"
	run on_host bash -c "$(rewritten)" 3>&- 4>&-
	assert_failure
	assert_output_lacks "paddock approve"
}

@test "an approval for the session serves its later commands, until it is revoked" {
	answer_when_asked --session 3>&- &
	agent_runs "$FETCH"
	assert_success
	do_not_wait
	agent_runs "$FETCH"
	assert_success
	run paddock status
	assert_output_matches "session +--allow-host site.test"
	run sandbox -- sh -c "$FETCH"
	assert_failure
	paddock revoke site.test
	agent_runs "$FETCH"
	assert_failure
}

@test "a project's grants are relative, hold in its worktrees, and not in one that only claims to be" {
	git init -q . && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first
	git worktree add -q "$SCRATCH/linked"
	mkdir "$SCRATCH/forged"
	cp "$SCRATCH/linked/.git" "$SCRATCH/forged"
	echo API_KEY=sk-live-0123456789abcdefghij | tee .env "$SCRATCH"/{linked,forged}/.env >/dev/null
	sandbox --remember project --read .env --allow-host site.test -- true
	assert_equal "$(jq -r '.grants.read[0]' "$XDG_STATE_HOME"/paddock/private/approved/*.json)" .env
	run on_host env -C "$SCRATCH/linked" paddock sandbox -- sh -c "$FETCH && cat .env"
	assert_success
	assert_output_has sk-live-0123456789abcdefghij
	run on_host env -C "$SCRATCH/forged" paddock sandbox -- sh -c "cat .env; $FETCH"
	assert_failure
	assert_output_lacks sk-live-0123456789abcdefghij
}

@test "an agent that wants a grant kept has the user asked, once" {
	agent_runs "# paddock: --allow-host site.test --remember session
$FETCH" ask
	assert_success
	agent_runs "# paddock: --allow-host site.test
$FETCH"
	assert_success
}

@test "a registry is asked about only once an approval lets every command read a secret" {
	local install=$'# paddock: --allow-host @npm\nnpm install'
	echo KEY=sk-live-0123456789abcdefghij >.env
	hook claude "$install"
	assert_output_has '"permissionDecision":"allow"'
	on_host paddock sandbox --remember project --read .env -- true
	hook claude "$install"
	assert_output_has '"permissionDecision":"ask"'
	assert_output_has '.env, which the command may read'
}

@test "a command can neither answer its own question nor keep a grant" {
	do_not_wait
	agent_runs "$FETCH; paddock approve --project; paddock sandbox --remember project --allow-host site.test -- true; $FETCH"
	assert_failure
	assert_output_has "grants are for the user to decide"
	has_question
	run sandbox -- sh -c "$FETCH"
	assert_failure
}

@test "a background job does not get the host that another command was allowed" {
	do_not_wait
	agent_runs "(until [ -e granted ]; do sleep 0.05; done; $FETCH; echo \$? >job-status) >/dev/null 2>&1 &"
	agent_runs "# paddock: --allow-host site.test
$FETCH && touch granted && until [ -s job-status ]; do sleep 0.05; done" ask
	assert_success
	assert_equal "$(<job-status)" 22
}

@test "a refused host and file are reported once, to their own command, whatever its status" {
	local round
	do_not_wait
	save "$XDG_CONFIG_HOME/paddock/sandbox.json" '{"networkPolicy": {"deny": ["pinned.test"]}}'
	echo hunter2 >master.key
	hook claude 'touch started; until [ -e over ]; do sleep 0.05; done'
	on_host bash -c "$(rewritten)" >/dev/null 2>&1 3>&- 4>&- &
	wait_until test -e started
	for round in 1 2 3; do
		agent_runs "{ $FETCH; $FETCH; ${FETCH/site/pinned}; cat master.key; } >/dev/null 2>&1; echo $round"
		assert_success
		assert_equal "$(grep -o '^paddock: denied [a-z]* [^ ]*' <<<"$output" | cut -d' ' -f4 | sort | xargs)" \
			'master.key pinned.test:80 site.test:80'
	done
	touch over
	agent_runs "# paddock: --allow-host site.test --read master.key
$FETCH && cat master.key" ask
	assert_success
	assert_output_lacks denied
}
