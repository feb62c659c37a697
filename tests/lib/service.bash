# The network of network.bash, with tools/service.py in it. paddock trusts that service, and has its
# token in the variable TOKEN. Load network.bash first.
#
# shellcheck shell=bash disable=SC2016,SC2034

SERVICE_NAMES='api.test other.test github.com api.github.com gitlab.com api.anthropic.com
	api.openai.com registry.npmjs.org example.pypi.org'
REAL=ghp_Zx9Real/Token+ValueThatNoCommandMaySee

setup_file() {
	start_network
	local names
	# shellcheck disable=SC2086
	names=$(printf 'DNS:%s,' $SERVICE_NAMES localhost)IP:127.0.0.1
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=service \
		-addext "subjectAltName=$names" -keyout service.pem -out trusted.pem 2>/dev/null
	cat trusted.pem >>service.pem
	echo "192.0.2.20 ${SERVICE_NAMES//$'\n'/} impostor.test" >>hosts
	printf '[safe]\n\tdirectory = *\n' >gitconfig
	mkdir -m 777 git
	touch requests token
	chmod a+rw requests token
	local enter=(--net)
	is_root || enter+=(--user --preserve-credentials)
	nsenter --target "$NETWORK_PID" "${enter[@]}" /usr/bin/python3 "$SOURCE/tests/tools/service.py" \
		"$NETWORK" &>service-errors 3>&- &
	export SERVICE_PID=$!
	wait_until test -e serving || fail "$(<service-errors)"
}

teardown_file() { kill "$SERVICE_PID" "$NETWORK_PID"; }

setup() { service_setup; }

service_setup() {
	common_setup
	find_network
	: >"$NETWORK/requests"
	echo "$REAL" >"$NETWORK/token"
	cp "$NETWORK/trusted.pem" "$SCRATCH"
	export TOKEN=$REAL SSL_CERT_FILE=$SCRATCH/trusted.pem
}

# with_token [OPTION...] SCRIPT: runs it with TOKEN bound to api.test. `get` is curl with the token.
with_token() {
	sandbox --secret TOKEN=api.test "${@:1:$#-1}" -- sh -c '
		get() { curl -sS -H "Authorization: Bearer $TOKEN" "$@"; }'$'\n'"${!#}"
}

# received FILTER: what jq makes of each request that the service has had.
received() { jq -r "$1" "$NETWORK/requests"; }

# make_remote OWNER/NAME: a repository of the service's, with one commit.
make_remote() {
	local remote=$NETWORK/git/$1.git
	git init -q --bare -b main "$remote"
	git -C "$remote" -c user.name=me -c user.email=me@example.com \
		commit-tree -m first "$(git -C "$remote" mktree </dev/null)" >"$remote/refs/heads/main"
}

set_user_policy() { mkdir -p ~/.config/paddock && echo "$1" >~/.config/paddock/sandbox.json; }
