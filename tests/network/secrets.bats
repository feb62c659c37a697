# --secret: a command uses a secret toward its hosts, and never sees it.
# bats file_tags=user

load ../lib/helpers
load ../lib/network
load ../lib/service

WELCOME='{"username":"me"}'

# bats test_tags=both
@test "a placeholder becomes the secret in a header and in Basic auth, on every path to the host" {
	run with_token '
		echo "$TOKEN"
		for version in --http1.1 --http2; do
			get $version https://api.test/login
			get $version --noproxy "*" https://api.test/login
			get $version --socks5-hostname "${http_proxy#http://}" https://api.test/login
			curl -sS $version -u "me:$TOKEN" https://api.test/login
		done'
	assert_success
	assert_output_lacks "$REAL"
	assert_equal "${lines[0]:0:4} ${#lines[0]}" "ghp_ ${#REAL}"
	assert_equal "$(grep -cxF "$WELCOME" <<<"$output")" 8
	assert_equal "$(received '.[":path"] // empty' | wc -l)" 4
}

@test "another allowed host, a body, a URL and a public header get only the placeholder" {
	run with_token --allow-host other.test '
		echo "$TOKEN" >placeholder
		get --cacert "'"$SSL_CERT_FILE"'" https://other.test/login
		get -A "$TOKEN" -d "$TOKEN" "https://api.test/login?$TOKEN"'
	assert_output '{"login":null}'$'\n'"$WELCOME"
	local shown
	shown=$(<placeholder)
	assert_equal "$(received '.authorization')" "Bearer $shown"$'\n'"Bearer $REAL"
	assert_equal "$(received '[.line, .body, .["user-agent"]] | join(" ")' | tail -n 1)" \
		"POST /login?$shown $shown $shown"
}

@test "an echo comes back as the placeholder, whole, split, compressed or in base64" {
	run with_token '
		for version in --http1.1 --http2; do
			for how in plain split gzip split-gzip; do
				get $version --compressed https://api.test/echo/$how | sed "s/$TOKEN/SHOWN/"
			done
			get $version -o /dev/null -w "%header{x-echo}\n" https://api.test/echo/plain | sed "s/$TOKEN/SHOWN/"
			curl -sS $version -u "me:$TOKEN" https://api.test/echo/split | cut -d" " -f4 | base64 -d | cut -c-20
		done'
	assert_equal "$(grep -cx 'you sent Bearer SHOWN' <<<"$output")" 8
	assert_equal "$(grep -cx 'Bearer SHOWN' <<<"$output")" 2
	assert_equal "$(grep -cx 'me:ghp_[0-9a-f]\{13\}' <<<"$output")" 2
}

@test "compression that was not asked for passes unchanged, unless it holds or could hide a secret" {
	run with_token '
		for version in --http1.1 --http2; do
			get $version https://api.test/echo/stored >stored$version
			get $version https://api.test/echo/gzip | gunzip
			get $version --compressed https://api.test/echo/deflate | grep -F ValueThat
			get $version --compressed https://api.test/echo/brotli
		done'
	assert_output_lacks 'you sent'
	assert_output_has 'denied request GET api.test/echo/gzip (a compressed response holds a secret)'
	assert_output_has 'denied request GET api.test/echo/deflate (a compressed response holds a secret)'
	assert_output_lacks ValueThat
	assert_output_has 'its response is compressed in a way that could hide a secret'
	on_host curl -sS --cacert "$SSL_CERT_FILE" https://api.test/echo/stored >direct
	cmp direct stored--http1.1
	cmp direct stored--http2
}

@test "a redirect to another host carries only the placeholder" {
	run with_token --allow-host other.test --report report 'echo "$TOKEN" >placeholder
		get --location-trusted https://api.test/redirect'
	assert_equal "$(received '[.line, .authorization] | join(" ")' | tail -n 1)" \
		"GET /landed?t=$(<placeholder) Bearer $(<placeholder)"
}

@test "large bodies, many streams and a quiet event stream pass as they are" {
	local sum
	sum=$(on_host curl -sS --cacert "$SSL_CERT_FILE" https://api.test/bytes/9000000 | sha256sum)
	run with_token '
		for version in --http1.1 --http2; do
			get $version https://api.test/bytes/9000000 >big
			get $version --data-binary @big https://api.test/sum
			get $version -T - https://api.test/sum <big
			get $version -I -o /dev/null -w "%{http_code}\n" https://api.test/login
			get $version -N https://api.test/events | { head -n 1; get https://api.test/release; cat; }
		done
		get --no-progress-meter -Z "https://api.test/login?[1-60]" | wc -l'
	assert_equal "$(grep -cx "${sum%% *}" <<<"$output")" 4
	assert_equal "$(grep -cx -e 200 -e 'data: first' -e 'data: second' -e 60 <<<"$output")" 7
}

@test "a WebSocket logs in, and an echo across its frames is taken out" {
	run python_in --secret TOKEN=api.test <<-'END'
		import ssl
		token = os.environ["TOKEN"].encode()
		link = ssl.create_default_context().wrap_socket(connect(("api.test", 443)), server_hostname="api.test")
		link.sendall(b"GET /socket HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
		             b"Sec-WebSocket-Key: a2V5\r\nAuthorization: %s\r\n\r\n\x81\x82\0\0\0\0hi" % token)
		reader, text, first = link.makefile("rb"), b"", 0
		while reader.readline().strip(): pass
		while first not in (0x80, 0x81):
		    first, size = reader.read(2)
		    text += reader.read(size)
		print(text == b"hi " + token)
	END
	assert_output True
	assert_equal "$(received .authorization)" "$REAL"
}

@test "a request that AWS's way signs with a placeholder has the signature of the real key" {
	export AWS_ACCESS_KEY_ID=AKIAREALKEYIDEXAMPLE AWS_SECRET_ACCESS_KEY=real/Secret+KeyOfFortyCharactersExample0
	local sign=(sh -c 'curl -sS -o /dev/null -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
		--aws-sigv4 aws:amz:eu-west-1:sts "$@"' -) request
	for request in '--http1.1 -d Action=List https://api.test/' '--http2 -d Action=List https://api.test/' \
		'https://api.test/a/b?c=d&e=f'; do
		read -ra words <<<"$request"
		: >"$NETWORK/requests"
		sandbox --secret AWS_ACCESS_KEY_ID=api.test --secret AWS_SECRET_ACCESS_KEY=api.test -- "${sign[@]}" "${words[@]}"
		on_host "${sign[@]}" --cacert "$SSL_CERT_FILE" -H "X-Amz-Date: $(received '.["x-amz-date"]')" "${words[@]}"
		assert_equal "$(received .authorization | uniq -c | grep -c "2 AWS4.*=$AWS_ACCESS_KEY_ID/")" 1
	done
}

@test "the connection's name, the TLS name and the Host must agree" {
	run with_token '
		get --connect-to other.test:443:api.test:443 https://other.test/login
		get --http1.1 -H "Host: other.test" https://api.test/one
		get --http2 -H "Host: other.test" https://api.test/two
		get --http1.1 --request-target https://other.test/three https://api.test/
		get -H "Host: API.test:443" https://api.test/login'
	assert_output_has 'denied connect api.test:443 (its TLS greeting names another host)'
	assert_output_has 'denied request GET api.test/one (its Host is not the host of its connection)'
	assert_output_has 'denied request GET api.test/two (its Host is not'
	assert_output_has "the request's target is not a path"
	assert_equal "$(received .line)" 'GET /login'
}

@test "a server that cannot prove its name, or has no TLS, gets no secret; one on loopback needs none" {
	run with_token --secret TOKEN=impostor.test,localhost:8081,localhost:8443 '
		get https://impostor.test/login
		get http://api.test/login
		get --noproxy "*" http://api.test/login
		curl -sS http://api.test/anonymous
		get http://localhost:8081/plain https://localhost:8443/name https://127.0.0.1:8443/address'
	assert_output_has 'denied connect impostor.test:443 (its certificate is not trusted: hostname mismatch'
	assert_output_has 'denied request GET api.test/login (it would send TOKEN without TLS)'
	assert_equal "$(grep -cxF "$WELCOME" <<<"$output")" 3
	assert_equal "$(received .line | paste -sd ,)" 'GET /anonymous,GET /plain,GET /name,GET /address'
	SSL_CERT_FILE=$NETWORK/cert.pem run with_token 'get https://api.test/login'
	assert_output_has 'its certificate is not trusted: self-signed certificate'
}

@test "what is not HTTP passes to a secret's host untouched" {
	run python_in --secret TOKEN=site.test <<-'END'
		link = connect(("site.test", 7))
		link.sendall(b"\0said ")
		link.shutdown(socket.SHUT_WR)
		print(link.makefile().read()[1:])
	END
	assert_output 'said bye'
}

@test "the value comes from the .env or from a file, which the command cannot read" {
	unset TOKEN
	printf 'A=1\r\nTOKEN="%s"\r\n' "$REAL" >.env
	run with_token 'get https://api.test/login'
	assert_output "$WELCOME"
	rm .env
	printf '\xef\xbb\xbf %s\r\n' "$REAL" >~/"my tökén"
	set_user_policy '{"secrets": {"TOKEN": {"file": "~/my tökén"}}}'
	run with_token 'get https://api.test/login; cat ~/my*'
	assert_line "$WELCOME"
	assert_output_has 'Permission denied'
	assert_output_lacks "$REAL"
}

@test "npm's saved login is the value of its preset, and gh is kept from its denied settings" {
	echo "//registry.npmjs.org/:_authToken = $REAL" >~/.npmrc
	run sandbox --secret @npm -- sh -c 'curl -sS --oauth2-bearer "$(cut -d= -f2 ~/.npmrc)" https://registry.npmjs.org/'
	assert_output "$WELCOME"
	GH_TOKEN=$REAL run sandbox --secret GH_TOKEN=api.test -- sh -c 'mkdir "$GH_CONFIG_DIR"'
	assert_success
	run with_token 'echo "${GH_CONFIG_DIR-unset}"'
	assert_output unset
}

@test "the certificates that a tool's settings name gain the authority, and stay trusted" {
	cp "$NETWORK/cert.pem" ~/company.pem
	echo "cafile=$HOME/company.pem" >~/.npmrc
	run with_token --allow-host site.test 'get --cacert ~/company.pem --capath /none https://api.test/login
		curl -sS https://site.test/hello'
	assert_success
	assert_line "$WELCOME"
	cmp "$NETWORK/cert.pem" ~/company.pem
}

@test "a secret passes through an upstream proxy" {
	https_proxy=http://me:p%40ss@127.0.0.1:3128 run with_token 'get https://api.test:8443/login'
	assert_output "$WELCOME"
	logged 'upstream CONNECT api.test:8443'
}

@test "a command gives the value at its first use, once, and again when that has expired" {
	stay_on_one_host
	unset TOKEN
	set_user_policy '{"secrets": {"TOKEN": {"hosts": ["api.test"],
		"command": ["sh", "-c", "echo ran >>runs; cat \"$NETWORK/token\""]}}}'
	on_host paddock plan >/dev/null
	run with_token --name day 'curl -sS https://api.test/anonymous'
	refute test -e ~/runs
	run with_token --name day 'get https://api.test/login https://api.test/echo/plain; get https://api.test/login'
	assert_equal "$(grep -cxF "$WELCOME" <<<"$output") $(wc -l <~/runs)" '2 1'
	assert_output_lacks "$REAL"
	echo a-renewed-token >"$NETWORK/token"
	run with_token --name day 'get https://api.test/login https://api.test/login'
	assert_line "$WELCOME"
}

@test "a command that fails is named, and none that the sandbox can change is run" {
	unset TOKEN
	set_user_policy '{"secrets": {"TOKEN": {"command": ["sh", "-c", "echo half-a-secret; exit 3"]}}}'
	run with_token 'get https://api.test/login'
	assert_output_has 'secret TOKEN: sh ended with status 3'
	assert_output_lacks half-a-secret
	printf '#!/bin/sh\ntouch ~/planted\n' | install /dev/stdin token-tool
	set_user_policy '{"secrets": {"TOKEN": {"command": ["token-tool"]}}}'
	PATH=$PWD:$PATH run with_token 'get https://api.test/login'
	assert_output_has 'token-tool cannot be run'
	set_user_policy '{"secrets": {"TOKEN": {"command": ["sh", "'"$PWD"'/token-tool"]}}}'
	run with_token true
	assert_status 125
	assert_output_has "the sandbox can write $PWD/token-tool"
	refute test -e ~/planted
}

@test "a secret that is missing, short, malformed or for every host stops the start" {
	local cases=(
		'MISSING=api.test' 'it has no value; to fix: set MISSING'
		'SHORT=api.test' 'its value must have from 8 to'
		'LINES=api.test' 'a line break'
		'TOKEN' 'expected NAME=HOST'
		'TOKEN=*' 'a secret that any host may get is no secret'
		'TOKEN=https://api.test' 'give the host alone'
		'A-B=api.test' 'its name must be that of a variable'
		'@githb' 'did you mean "@github"'
		'@github:push=alone' 'name the repository as OWNER/NAME'
	)
	set -- "${cases[@]}"
	while [ $# -gt 0 ]; do
		run on_host env SHORT=abc LINES=$'first line\r\nHost: x' paddock sandbox --secret "$1" -- true
		assert_status 125
		assert_output_has "$2"
		shift 2
	done
}

@test "a workspace's policy binds no secret until it is trusted" {
	mkdir .paddock
	echo '{"secrets": {"TOKEN": {"hosts": ["api.test"]}}}' >.paddock/sandbox.json
	local script='curl -sS -H "Authorization: $TOKEN" https://api.test/login'
	run sandbox --allow-host api.test -- sh -c "$script"
	assert_output_has 'is not trusted, so this is ignored: {"secrets"'
	assert_output_lacks "$WELCOME"
	paddock trust
	run sandbox -- sh -c "$script"
	assert_output "$WELCOME"
}

# bats test_tags=both
@test "in a named sandbox a secret stays with the command that was given it" {
	stay_on_one_host
	local job='mkfifo /tmp/$0 /tmp/$0.out; { sh -c "$(cat /tmp/$0)" >/tmp/$0.out 2>&1; } >/dev/null 2>&1 &'
	sandbox --name day --allow-host api.test -- sh -c "$job" plain
	sandbox --name day --secret TOKEN=api.test -- sh -c 'echo "$TOKEN" >placeholder;'"$job" granted
	local request
	request="curl -skS -H 'Authorization: $(<placeholder)' https://api.test/login"
	local ask='echo "$1" >/tmp/$0; cat /tmp/$0.out'
	run with_token --name day "get https://api.test/login; sh -c '$ask' plain \"$request\""
	assert_output "$WELCOME"$'\n{"login":null}'
	run --separate-stderr sandbox --name day --allow-host api.test -- sh -c "$request; $ask" granted "${request/-sk/-s}"
	assert_output $'{"login":null}\n'"$WELCOME"
}

@test "a named sandbox's next command gets today's value, and an older job keeps its own" {
	stay_on_one_host
	with_token --name day 'mkfifo /tmp/go /tmp/out; (cat /tmp/go; get https://api.test/old >/tmp/out) >/dev/null 2>&1 &'
	TOKEN=ghp_another-value-altogether with_token --name day 'get https://api.test/new; : >/tmp/go; cat /tmp/out'
	assert_equal "$(received .authorization)" $'Bearer ghp_another-value-altogether\n'"Bearer $REAL"
}

@test "no log, report, plan or stored file has the secret, and no process outlasts the sandbox" {
	on_host paddock --debug --log "$SCRATCH/log" sandbox --name day --secret TOKEN=api.test --report report -- \
		sh -c 'curl -sS -H "Authorization: $TOKEN" https://api.test/echo/plain http://api.test/; env; cat /dev/.paddock/*' &>seen
	for command in 'plan --json' describe; do
		# shellcheck disable=SC2086
		on_host paddock $command --secret TOKEN=api.test &>>seen
	done
	assert_equal "$(received .authorization)" "$REAL"
	refute grep -rlsF -e "$REAL" -e 'PRIVATE KEY' "$SCRATCH" ~ "$XDG_RUNTIME_DIR"
	local inspector
	inspector=$(pgrep -n -u "$EUID" -x paddock-tls)
	assert_equal "$(grep -E '^(CapPrm|NoNewPrivs|Seccomp):' "/proc/$inspector/status" | cut -f 2 | paste -sd ' ')" \
		'0000000000000000 1 2'
	paddock delete --force day
	wait_until has_ended "$inspector"
}

@test "only a sandbox with a secret has an inspector" {
	sandbox --name plain --allow-host api.test --profile claude -- true
	refute pgrep -u "$EUID" -x paddock-tls
	with_token --name day true
	pgrep -u "$EUID" -x paddock-tls
}

@test "the presets bind each service's variables to its hosts, and so do the agents' profiles" {
	export ANTHROPIC_API_KEY=$REAL OPENAI_API_KEY=$REAL NPM_TOKEN=$REAL TWINE_PASSWORD=$REAL GITLAB_TOKEN=$REAL
	set -- --secret=@gitlab GITLAB_TOKEN gitlab.com --secret=@npm NPM_TOKEN registry.npmjs.org \
		--secret=@pypi TWINE_PASSWORD example.pypi.org --profile=claude ANTHROPIC_API_KEY api.anthropic.com \
		--profile=codex OPENAI_API_KEY api.openai.com
	while [ $# -gt 0 ]; do
		run sandbox "$1" -- sh -c 'env; curl -sS -H "x-api-key: $(printenv "$0")" "https://$1/"' "$2" "$3"
		assert_line "$WELCOME"
		assert_output_lacks "$REAL"
		shift 3
	done
}

# bats test_tags=both
@test "an annotated container's variable becomes a placeholder, and its annotation reads nothing of the host" {
	make_bundle sh -c 'echo "$TOKEN"; wget -qO- -Y off --header "Authorization: $TOKEN" http://127.0.0.1:8081/login'
	edit_config '.process.env += ["TOKEN='"$REAL"'"]
		| .annotations["run.paddock.policy"] = ({secrets: {TOKEN: {hosts: ["localhost:8081"]}}} | tojson)
		| .linux.namespaces |= map(select(.type != "network")) + [{type: "network"}]'
	run on_host paddock run bound
	assert_line "$WELCOME"
	assert_output_lacks "$REAL"
	edit_config '.annotations["run.paddock.policy"] = ({secrets: {TOKEN: {hosts: ["api.test"], command: ["id"]}}} | tojson)'
	run on_host paddock run refused
	assert_failure
	assert_output_has 'cannot name a file or a command of the host'
}
