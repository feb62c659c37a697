# For the suites of paddock-review and paddock-hook.
# shellcheck shell=bash disable=SC2154 # bats sets $status and $output

setup() {
	common_setup
	unset PADDOCK_SANDBOX CLAUDE_PROJECT_DIR CLAUDE_CONFIG_DIR CODEX_HOME
	unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
	PERMISSIONS=$XDG_CONFIG_HOME/paddock/permissions.json
}

# save FILE TEXT: with its parents.
save() {
	mkdir -p "${1%/*}"
	printf '%s\n' "$2" >"$1"
}

# field FILTER: of the last output.
field() { jq -r "$1" <<<"$output"; }

# string TEXT: as JSON. jq would take most of these suites' time.
string() {
	local text=${1//\\/\\\\}
	text=${text//\"/\\\"}
	printf '"%s"' "${text//$'\n'/\\n}"
}

# review COMMAND [GRANTS [USER'S REQUEST [INSIST]]]
review() {
	run paddock-review <<<"{\"command\": $(string "$1"), \"grants\": ${2:-null},
		\"userRequest\": \"${3-}\", \"insist\": ${4-false}}"
}

# assert_verdict VERDICT DECIDER
assert_verdict() { assert_output_matches "^\{\"verdict\":\"$1\",.*\"decidedBy\":\"$2\""; }

# start_model: serves $SCRATCH/script, and logs to $SCRATCH/requests.
start_model() {
	background "$SOURCE/tests/review/mock-model" "$SCRATCH"
	wait_until test -s "$SCRATCH/port"
	export MOCK_KEY=key-of-the-mock
}

# use_model PROTOCOL STEP...: configures the mock, with $TIMEOUT, and gives it a new script.
use_model() {
	save "$PERMISSIONS" "{\"model\": {\"protocol\": \"$1\", \"name\": \"mock\", \"keyVariable\": \"MOCK_KEY\",
		\"url\": \"http://127.0.0.1:$(<"$SCRATCH/port")/v1/\", \"timeout\": \"${TIMEOUT-60s}\"},
		\"blockInstructions\": [\"Never touch the ledger.\"]}"
	printf '%s\n' "${@:2}" >"$SCRATCH/script"
	: >"$SCRATCH/requests"
}

# requests FILTER: of the array of all that the mock has had.
requests() { jq -rs "$1" "$SCRATCH/requests"; }
