# The tasks that need the tools which tests/parity/run fetches.
# bats file_tags=user
load ../lib/helpers

setup() {
	common_setup
	[ "${PARITY_TOOLS-}" ] || skip "tests/parity/run fetches its tools"
	PATH=$PARITY_TOOLS/bin:$PATH
}

compare() { "$SOURCE/tests/parity/compare" "$@"; }

@test "npm, pnpm, husky and Vite" { compare "$SOURCE/tests/parity/tools/node.tasks"; }
@test "pytest, pre-commit and Git LFS" { compare "$SOURCE/tests/parity/tools/python.tasks"; }

@test "Vite, Vitest, Next, Flask and pytest with secrets in the .env" {
	compare "$SOURCE/tests/parity/tools/dotenv.tasks"
}

# search_during SCRIPT [OPTION...]: in projects/shop.sh, with one more secret in a variable. The
# output has the tool's, in which it prints its variables, and the results of a search from within it
# and of one after it.
search_during() {
	run env -iC app HOME="$HOME" PATH="$PATH" XDG_RUNTIME_DIR="$XDG_RUNTIME_DIR" NEXT_TELEMETRY_DISABLED=1 \
		PASSWORD=REALpassword SEARCH=/tmp/found paddock sandbox "${@:2}" -- \
		bash -ec ": >/tmp/found; $1; ./search; cat /tmp/found"
	assert_success
	assert_output_matches "API_KEY.{2,5}sk-"
}

@test "no secret is in those tools' files, variables, output or memory, unless it is granted" {
	local script scripts=('vite build' 'vitest run' 'next build' 'pytest -s'
		'flask run --port 5199 & ./fetch localhost:5199; kill $!')
	printf '[user]\nname = me\nemail = me@example.com\n[init]\ndefaultBranch = main\n' >~/.gitconfig
	PROJECTS=$SOURCE/tests/parity/projects TOOLS=$PARITY_TOOLS bash -e "$SOURCE/tests/parity/projects/shop.sh"
	for script in "${scripts[@]}"; do
		search_during "$script"
		assert_equal "$(grep '^found in' <<<"$output" | xargs)" 'found in 0 places found in 0 places'
		assert_output_lacks REAL
	done
	for script in "${scripts[@]}"; do
		search_during "$script" --read .env
		assert_line .env
		assert_output_matches '/proc/[0-9]+/mem'
		assert_output_has REALkey
	done
	search_during 'sleep 60 & pytest -s' --env PASSWORD
	assert_output_matches '/proc/[0-9]+/environ'
}

@test "every other table, with the newest git" {
	mkdir "$SCRATCH/bin"
	ln -s "$PARITY_TOOLS/conda/bin/git" "$SCRATCH/bin"
	PATH=$SCRATCH/bin:$PATH compare "$SOURCE"/tests/parity/tasks/*.tasks
}
