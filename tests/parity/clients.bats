# Real clients log in through --secret, with no set-up of their own. tests/parity/run fetches them.
# bats file_tags=user

load ../lib/helpers
load ../lib/network
load ../lib/service

WELCOME='{"username":"me"}'

setup() {
	service_setup
	[ "${PARITY_TOOLS-}" ] || skip "tests/parity/run fetches its tools"
	PATH=$PARITY_TOOLS/bin:$PATH
	cp "$SOURCE"/tests/parity/clients/* .
	export PYTHON=$PARITY_TOOLS/conda/bin/python DO_NOT_TRACK=1 GH_TELEMETRY=false GH_NO_UPDATE_NOTIFIER=1 \
		GOTOOLCHAIN=local npm_config_update_notifier=false AWS_EC2_METADATA_DISABLED=true
	# The host's Node trusts the service, as other.test needs.
	export NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE NPM_CONFIG_GLOBALCONFIG=$SCRATCH/none npm_config_fetch_retries=0
	GRANTS=(--secret TOKEN=api.test)
	HOST=api.test
}

# The logins that the service has had, with Basic auth decoded.
logins() {
	received '.authorization // empty | if startswith("Basic ") then .[6:] | @base64d else . end'
}

# client WAY HOST SCRIPT: runs it with $HOST, and with or without the proxy variables.
client() {
	: >"$NETWORK/requests"
	run sandbox "${GRANTS[@]}" --allow-host other.test -- bash -ec \
		'[ "$0" = with-proxy ] || unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY; HOST=$1'$'\n'"$3" "$1" "$2"
	assert_output_lacks "$REAL"
}

# assert_logs_in SCRIPT [ANSWER]
assert_logs_in() {
	local way
	for way in with-proxy without-proxy; do
		client $way "$HOST" "$1"
		assert_success
		assert_output_has "${2-$WELCOME}"
		assert_equal "$(received .has_token | tail -n 1)" true
	done
}

# assert_sends_placeholder SCRIPT [PATTERN]: to other.test.
assert_sends_placeholder() {
	local way
	for way in with-proxy without-proxy; do
		client $way other.test "$1"
		logins | grep -qE "${2-ghp_[0-9a-f]{34\}}" || fail_run "other.test got no placeholder: $(logins)"
		assert_equal "$(received .has_token | sort -u)" false
	done
}

# check SCRIPT [ANSWER]
check() {
	assert_logs_in "$@"
	assert_sends_placeholder "$1"
}

@test "curl" { check 'curl -sS --oauth2-bearer "$TOKEN" "https://$HOST/login"'; }
@test "Node's fetch" { check 'node request.js fetch "$HOST"'; }
@test "Python's requests" { check '"$PYTHON" request.py requests "$HOST"'; }
@test "httpx" { check '"$PYTHON" request.py httpx "$HOST"'; }
@test "httpx over HTTP/2" { check '"$PYTHON" request.py httpx2 "$HOST"'; }
@test "gRPC" { check '"$PYTHON" request.py grpc "$HOST"' 'hello Bearer ghp_'; }
@test "Python's websockets" { check '"$PYTHON" request.py websockets "$HOST"' 'hello Bearer ghp_'; }
@test "Node's ws" { check 'node request.js ws "$HOST"' 'hello Bearer ghp_'; }

@test "Go" {
	go telemetry off
	go build request.go
	check './request "$HOST"'
}

@test "Java" {
	require_command java keytool
	assert_logs_in 'java Request.java "$HOST"'
	keytool -importcert -noprompt -file "$SSL_CERT_FILE" -keystore store -storepass changeit
	assert_sends_placeholder 'java -Djavax.net.ssl.trustStore{=store,Password=changeit} Request.java "$HOST"'
}

@test "git clones and pushes, as built with GnuTLS and with OpenSSL" {
	make_remote me/shop
	printf '[user]\nname = me\nemail = me@example.com\n[credential]\nhelper = store\n' >~/.gitconfig
	export GH_TOKEN=$REAL
	GRANTS=(--secret @github) HOST=github.com
	for GIT in git "$PARITY_TOOLS/conda/bin/git"; do
		export GIT
		assert_logs_in 'cd "$(mktemp -d)" && "$GIT" clone -q "https://$HOST/me/shop.git" .
			"$GIT" commit -q --allow-empty -m More && "$GIT" push' 'main -> main'
		assert_sends_placeholder '"$GIT" clone "https://me:$GH_TOKEN@$HOST/me/shop.git" "$(mktemp -d)"'
	done
	assert_equal "$(git -C "$NETWORK/git/me/shop.git" rev-list --count main)" 5
}

@test "gh, with a variable" {
	export GH_TOKEN=$REAL
	GRANTS=(--secret @github) HOST=github.com
	check 'GH_ENTERPRISE_TOKEN=$GH_TOKEN gh api --hostname "$HOST" user'
}

@test "gh, with the login that it has saved" {
	mkdir -p ~/.config/gh
	echo 'version: "1"' >~/.config/gh/config.yml
	printf 'github.com:\n  user: me\n  oauth_token: %s\n  users:\n    me:\n      oauth_token: %s\n' \
		"$REAL" "$REAL" >~/.config/gh/hosts.yml
	GRANTS=(--secret @github)
	assert_logs_in 'gh api user'
}

@test "npm, with a variable that the user's settings name" {
	printf '//%s/:_authToken=${TOKEN}\n' api.test other.test >~/.npmrc
	check 'npm whoami --registry "https://$HOST"' me
	GRANTS=(--allow-host api.test)
	client with-proxy api.test 'npm whoami --registry "https://$HOST"'
	assert_failure
	assert_output_has "the logins in $HOME/.npmrc"
}

@test "npm, with only the preset's variable" {
	export NPM_TOKEN=$REAL
	GRANTS=(--secret @npm)
	assert_logs_in 'npm whoami' me
}

@test "npm, with the login that it has saved" {
	unset TOKEN
	echo "//registry.npmjs.org/:_authToken=$REAL" >~/.npmrc
	GRANTS=(--secret @npm)
	assert_logs_in 'sh -c "npm whoami"' me
}

@test "npm and git, whose settings name a company's authority" {
	make_remote me/shop
	cp "$SSL_CERT_FILE" ~/company.pem
	printf '%s\n' "cafile=$HOME/company.pem" //{api,other}'.test/:_authToken=${TOKEN}' >~/.npmrc
	git config --global http.sslCAInfo ~/company.pem
	check 'npm whoami --registry "https://$HOST"' me
	# Only git's own setting vouches for other.test.
	GRANTS=(--secret TOKEN=site.test) SSL_CERT_FILE=$NETWORK/cert.pem
	assert_sends_placeholder 'git ls-remote "https://me:$TOKEN@$HOST/me/shop.git"'
}

@test "boto3" {
	mkdir ~/.aws
	printf '[default]\naws_access_key_id = denied\n' >~/.aws/credentials
	export AWS_ACCESS_KEY_ID=AKIAREALKEYIDEXAMPLE AWS_SECRET_ACCESS_KEY=$REAL AWS_DEFAULT_REGION=eu-west-1 \
		AWS_SESSION_TOKEN=REALsession/token+value
	GRANTS=("--secret=AWS_"{ACCESS_KEY_ID,SECRET_ACCESS_KEY,SESSION_TOKEN}"=api.test")
	assert_logs_in '"$PYTHON" request.py boto3 "$HOST"'
	assert_equal "$(received '[.has_token, .["x-amz-security-token"]] | join(" ")' | uniq -c | xargs)" \
		"3 true $AWS_SESSION_TOKEN"
	assert_contains "$(logins)" "Credential=$AWS_ACCESS_KEY_ID/"
	assert_sends_placeholder '"$PYTHON" request.py boto3 "$HOST"' 'Credential=AKIA[0-9a-f]{16}/'
}
