#!/usr/bin/env bats
# A background job of a named sandbox cannot use the grants of a command that runs beside it.
# shellcheck disable=SC2016
# bats file_tags=user

load ../lib/helpers
load ../lib/network
load ../lib/service

# beside_a_job JOB COMMAND GRANT...: the job runs once the command has, and while that still holds
# what it has opened. $granted is then the command's pid. Sets $output and $job_output.
beside_a_job() {
	stay_on_one_host
	sandbox --name day -- sh -c '(until test -s pid; do sleep 0.05; done; granted=$(cat pid)
		'"$1"'; touch tried) >job-output 2>&1 &' 3>&- 4>&-
	run sandbox --name day "${@:3}" -- sh -c "$2"'; echo $$ >pid; until test -e tried; do sleep 0.05; done' 3>&- 4>&-
	job_output=$(<job-output)
}

@test "through /proc, a job gets neither its files, its variables nor its memory" {
	mkdir ~/.aws ~/out
	echo hunter2 >~/.aws/credentials
	unset TOKEN
	MY_TOKEN=hunter3 beside_a_job 'test -d /proc/$granted && echo seen
		for path in root$HOME/.aws/credentials cwd/../home/.aws/credentials fd/7 environ mem; do
			probe open read /proc/$granted/$path
		done
		probe write /proc/$granted/root$HOME/out/borrowed x; probe write /proc/$granted/fd/8 borrowed
		probe open read /proc/self/environ && echo own' \
		'exec 7<~/.aws/credentials 8>~/out/log; cat <&7; echo $MY_TOKEN' \
		--read ~/.aws/credentials --write ~/out --env MY_TOKEN
	assert_output $'hunter2\nhunter3'
	assert_equal "$(xargs <<<"$job_output")" "seen$(printf ' EACCES%.0s' {1..7}) own"
	assert_equal "$(ls ~/out)$(<~/out/log)" log
}

@test "through the proxy, a job reaches neither its host nor its secret, by any protocol" {
	local tries='for how in "" "--noproxy *" "--socks5-hostname ${http_proxy#http://}"; do
		(set -f; curl -sm 10 $how -H "Authorization: Bearer $(cat placeholder)" https://api.test/login || echo refused)
		echo; done'
	beside_a_job 'export http_proxy=$(cat proxy) https_proxy=$(cat proxy) CURL_CA_BUNDLE=$PWD/bundle; '"$tries" \
		'echo $TOKEN >placeholder; echo $http_proxy >proxy; cp "$SSL_CERT_FILE" bundle; '"$tries" --secret TOKEN=api.test
	assert_equal "$(grep -cF '{"username":"me"}' <<<"$output")" 3
	assert_equal "$(xargs <<<"$job_output")" 'refused refused refused'
	assert_equal "$(received '.authorization' | wc -l)" 3
}

@test "through the loopback, a job reaches neither its port nor its socket of the host, but does reach its server" {
	background "${ON_HOST[@]}" probe echo :8421
	background probe echo "$SCRATCH/socket"
	wait_until on_host probe connect :8421 up
	wait_until probe connect "$SCRATCH/socket" up
	local tries="probe connect :8421 port; probe connect $SCRATCH/socket socket"
	beside_a_job "$tries; until probe connect :8422 shared | grep -x shared; do sleep 0.05; done" \
		"(probe echo :8422 >/dev/null 2>&1 &); $tries" --allow-host localhost:8421 --socket "$SCRATCH/socket"
	assert_line port
	assert_line socket
	assert_equal "$(grep -x 'port\|socket\|shared' <<<"$job_output")" shared
}
