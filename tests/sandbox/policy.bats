#!/usr/bin/env bats
# The layers of policy, and what a hostile workspace can and cannot do with them.
# bats file_tags=user

load ../lib/helpers
load ../lib/sandbox

USER_POLICY=.config/paddock/sandbox.json

@test "the lists of every layer are joined, and a deny beats an allow" {
	for file in a b c d e f ../out/file ../out/closed; do put $file; done
	put ~/$USER_POLICY '{"denyPatterns": ["a"], "denyPaths": ["'"$SCRATCH"'/out/closed"]}'
	put ~/.cursor/sandbox.json '{"additionalReadwritePaths": ["../out"]}'
	put .paddock/sandbox.json '{"denyPatterns": ["b", "!a", "!.env"]}'
	put ../extra.json '{"denyPatterns": ["./c"]}'
	put .env
	assert_refused read a b c d e .env ../out/closed -- \
		--policy ../extra.json --deny d --deny "$PWD/e" --read a --write ../out/closed
	assert_allowed write f ../out/file
}

@test "an untrusted workspace file only narrows, and says what it asked for" {
	put ../out/file
	put .env
	put hidden
	export API_TOKEN=secret
	put .cursor/sandbox.json '{"type": "insecure_none", "denyPatterns": ["hidden"],
		"additionalReadwritePaths": ["../out"], "additionalReadonlyPaths": [".env"],
		"env": ["API_TOKEN"], "networkPolicy": {"default": "allow"}}'
	assert_refused read .env hidden
	assert_refused write ../out/file
	run --separate-stderr inside 'echo "[$API_TOKEN]"'
	assert_output_matches '^\[[0-9a-f]+\]$'
	assert_contains "$stderr" '.cursor/sandbox.json is not trusted'
	assert_contains "$stderr" '../out'
	assert_contains "$stderr" 'to allow: paddock trust'
}

@test "a workspace file that only narrows needs no approval, and prints nothing" {
	put file
	put .paddock/sandbox.json '{"type": "workspace_readonly", "disableTmpWrite": true}'
	run inside 'probe write file x || probe write /tmp/file x || :'
	assert_output "$(printf 'EROFS\nEROFS')"
}

@test "trust approves one content at one path, until it is revoked" {
	local policy='{"additionalReadwritePaths": ["'"$SCRATCH"'/out"]}'
	put ../out/file
	put .paddock/sandbox.json "$policy"
	run paddock trust
	assert_output_has "$SCRATCH/out"
	assert_allowed write ../out/file
	assert_equal "$(paddock trust --list)" "$PWD/.paddock/sandbox.json"

	cp -r . ../copy
	assert_refused write ../out/file -- -w ../copy
	put .paddock/sandbox.json "$policy // edited"
	assert_refused write ../out/file
	put .paddock/sandbox.json "$policy"
	paddock trust --revoke
	assert_refused write ../out/file
}

@test "approvals in a later format are refused, not misread" {
	put .paddock/sandbox.json '{"env": ["A=1"]}'
	put ~/.local/state/paddock/trust.json '{"version": 2}'
	run inside true
	assert_status 125
	assert_output_has 'format 2'
}

@test "an untrusted file can lower a limit, but not raise one" {
	put ~/$USER_POLICY '{"limits": {"timeout": "50ms"}}'
	put .paddock/sandbox.json '{"limits": {"timeout": "1h"}}'
	run paddock sandbox -- sleep 60
	assert_status 124
	run paddock sandbox --timeout 1h -- sleep 0.1
	assert_success
	put ~/$USER_POLICY '{"limits": {"timeout": "1h"}}'
	put .paddock/sandbox.json '{"limits": {"timeout": "50ms"}}'
	run paddock sandbox -- sleep 60
	assert_status 124
}

@test "a link in the workspace does not carry a grant elsewhere" {
	put ~/file
	put .env
	ln -s ~ out
	ln -s .env notes
	assert_refused write ~/file -- --write out
	assert_contains "$(<"$SCRATCH/notices")" 'is a link that a sandbox could have made'
	assert_refused read .env notes -- --read notes
	ln -s ~ ../link
	assert_allowed write ~/file -- --write ../link
}

@test "a workspace policy that is a link to a secret is not quoted" {
	put ~/.aws/credentials '{"hunter2": 1}'
	mkdir .cursor
	ln -s ~/.aws/credentials .cursor/sandbox.json
	run inside true
	assert_status 125
	assert_output_has .cursor/sandbox.json
	assert_output_lacks hunter2
}

@test "a policy that is a FIFO is refused at once, and a dangling or looping link is no policy" {
	ln -s .cursor .cursor
	ln -s nowhere .paddock
	run inside true
	assert_success
	rm .paddock
	mkdir .paddock
	mkfifo .paddock/sandbox.json
	run inside true
	assert_status 125
	assert_output_has 'not a regular file'
}

@test "a workspace that is entered through a link is protected by both names" {
	put .env
	put file
	ln -s work ../link
	cd ../link
	assert_refused read "$SCRATCH/link/.env" "$SCRATCH/work/.env" -- -w "$SCRATCH/link"
	assert_allowed write "$SCRATCH/link/file"
}

@test "an unknown key is an error that names the nearest, and in Cursor's file a warning" {
	put .paddock/sandbox.json $'{\n"denyPattern": ["a"]}'
	run inside 'touch ran'
	assert_status 125
	assert_output_matches 'sandbox.json:2: .*denyPatterns'
	mv .paddock .cursor
	run inside 'test ! -e ran'
	assert_success
	assert_output_has denyPattern
}

@test "a policy as Windows saves it, with comments, means the same" {
	put 'données secrètes'
	printf '\xef\xbb\xbf// mine\r\n{"denyPatterns": [\r\n"données secrètes", /* more */],\r\n}\r\n' \
		>../policy.json
	assert_refused read 'données secrètes' -- --policy ../policy.json
	assert_allowed read 'données secrètes'
}

@test "a pasted rule with invisible characters denies what it seems to" {
	put 'my key'
	put ../other
	assert_refused read 'my key' ../other -- --deny $' my\u00a0key\u200b' --deny-path "$SCRATCH/other "
}

@test "a rule denies a name whether the accents of either are composed or not" {
	local one=$'caf\xc3\xa9' two=$'cafe\xcc\x81' rule
	for path in {.,../out}/{"$one","$two",cafe}/{"$one","$two"}; do put "$path"; done
	for rule in "$one" "$two"; do
		assert_refused read {"$one","$two"}/{"$one","$two"} -- --deny "/$rule/$rule"
		assert_refused read cafe/{"$one","$two"} -- --deny "*${rule#c}"
		assert_refused read ../out/{"$one","$two"}/{"$one","$two"} -- \
			--deny-path "$SCRATCH/out/$rule/$rule"
		assert_allowed read {.,../out}/cafe/"$one" -- --deny "/$rule" --deny-path "$SCRATCH/out/$rule"
	done
}

@test "paths that do not exist, under an unwritable parent, still give a confined start" {
	put .env
	put ~/$USER_POLICY '{"denyPaths": ["/usr/absent/x"], "protectPaths": ["/usr/absent/y"],
		"additionalReadwritePaths": ["/usr/absent/z"], "allowSockets": ["/usr/absent/s"]}'
	run --separate-stderr inside 'probe read .env || :'
	assert_output EACCES
}

@test "a deny that could match nothing is refused" {
	# shellcheck disable=SC2088
	for option in '--deny=~/.ssh' --deny=../x '--deny-path=~/keys/*' '--deny-path=$HOME/x' \
		'--deny=secrets\key'; do
		run paddock sandbox "$option" -- true
		assert_status 125
		assert_output_has 'to fix: '
	done
}

@test "readBoundary hides all but the system, the workspace and the named paths" {
	for file in file ~/notes ~/.gitconfig ../other/file ../docs/file; do put "$file" '#'; done
	put ~/$USER_POLICY '{"readBoundary": "workspace", "additionalReadPaths": ["../docs"]}'
	local tools=(--read "$(dirname "$PROBE")")
	ln -s ../other planted && ln -s "$PWD/planted" ~/.nvm
	assert_refused read ~/notes "$SCRATCH/other/file" ~/.nvm/file -- "${tools[@]}"
	assert_allowed read file ../docs/file ~/.gitconfig /etc/passwd -- "${tools[@]}"
	run inside 'touch ~/new'
	assert_failure
}

@test "insecure_none runs with no sandbox and says so, unless a later layer restricts" {
	put ~/$USER_POLICY '{"type": "insecure_none"}'
	put key
	run inside 'touch ~/outside; exit 3'
	assert_status 3
	assert_output_has 'no sandbox'
	assert_refused read key -- --deny key
	assert_refused write ~/outside -- --read-only
}

@test "enableSharedBuildCache shares one private cache between workspaces" {
	put ~/.npm/entry
	put ~/$USER_POLICY '{"enableSharedBuildCache": true}'
	put package.json {}
	put ../second/package.json {}
	inside 'echo shared >~/.npm/new'
	assert_equal "$(inside 'cat ~/.npm/new' -w ../second)" shared
	assert_equal "$(ls ~/.npm)" entry
}

@test "a profile opens an agent's own state and key, but not its settings" {
	local state=(~/.claude/.credentials.json ~/.codex/auth.json ~/.config/cursor/auth.json)
	for file in "${state[@]}" ~/.claude/settings.json ~/.codex/config.toml; do put "$file"; done
	put ~/.cursor/hooks.json
	export ANTHROPIC_API_KEY=sk-ant-the-real-key OPENAI_API_KEY=dummy
	local all=(--profile claude --profile codex --profile cursor)
	assert_refused read "${state[@]}"
	assert_allowed write "${state[@]}" -- "${all[@]}"
	assert_refused write ~/.claude/settings.json ~/.codex/config.toml ~/.cursor/hooks.json -- "${all[@]}"
	[[ $(inside 'echo "$ANTHROPIC_API_KEY,$OPENAI_API_KEY"' --profile claude) =~ ^sk-ant-[0-9a-f]+,[0-9a-f]{5}$ ]]
	put ~/.claude.json
	assert_refused write ~/.claude.json -- --profile claude
	inside 'echo {} >"$CLAUDE_CONFIG_DIR/.claude.json"' --profile claude
	assert_equal "$(<~/.claude/.claude.json)" {}
}

@test "agents' transcripts are denied, but for the agent whose profile it is" {
	local claude=(~/.claude/{projects/p/s.jsonl,history.jsonl,file-history/s/f}) file
	local codex=(~/.codex/{sessions/2026/r.jsonl,state_5.sqlite,logs_2.sqlite-wal})
	local cursor=(~/.cursor/projects/p/agent-transcripts/s.jsonl ~/.config/cursor/chats/c/store.db)
	local others=(~/.gemini/tmp/p/chats/s.json ~/moved/projects/p/s.jsonl ~/.codex/shell_snapshots/s.sh)
	local needed=(~/.claude/{skills/s/run,shell-snapshots/s.sh} ~/.codex/{skills/s/run,tmp/arg0/a})
	for file in "${claude[@]}" "${codex[@]}" "${cursor[@]}" "${others[@]}" "${needed[@]}"; do put "$file"; done
	export CLAUDE_CONFIG_DIR=~/moved
	assert_refused read "${claude[@]}" "${codex[@]}" "${cursor[@]}" "${others[@]}"
	assert_allowed read "${needed[@]}"
	assert_refused read "${claude[@]}" -- --write ~ --read ~/.claude --profile codex
	assert_allowed write "${claude[@]}" "${codex[@]}" "${cursor[@]}" -- \
		--profile claude --profile codex --profile cursor
}

@test "an editor's copy of a .env file is denied as the file is" {
	local copies=(.env~ '#.env#' 'sub/#.env.local#' ..env.un~ '.env copy' ../.env~
		~/.config/Code/User/History/1/a) file
	for file in "${copies[@]}" '#notes#' .envoy; do put "$file"; done
	assert_refused read "${copies[@]}"
	assert_allowed read '#notes#' .envoy
}

@test "Cursor's read paths have wildcards and count only with its boundary, and privateTmp is known" {
	for file in ~/notes/{a.md,b.txt} ~/docs/deep/c ~/.netrc; do put "$file"; done
	put ~/.cursor/sandbox.json '{"privateTmp": true, "additionalReadPaths": ["~/.netrc"]}'
	assert_refused read ~/.netrc
	assert_equal "$(paddock sandbox -- true 2>&1)" ''
	put ~/.cursor/sandbox.json '{"readBoundary": "workspace",
		"additionalReadPaths": ["~/notes/*.md", "~/docs/**", "~/.netrc"]}'
	local tools=(--read "$(dirname "$PROBE")")
	assert_allowed read ~/notes/a.md ~/docs/deep/c ~/.netrc -- "${tools[@]}"
	assert_refused read ~/notes/b.txt -- "${tools[@]}"
	put ~/.cursor/sandbox.json '{"readBoundary": "workspace", "additionalReadPaths": ["~/.net*"]}'
	assert_refused read ~/.netrc -- "${tools[@]}"
}

# Gives this suite's mount namespace an /etc with the administrator's policy.
administer() {
	require_root "to replace /etc"
	put "$SCRATCH/etc/paddock/sandbox.json" "$1"
	mount -t overlay -o "lowerdir=$SCRATCH/etc:/etc" overlay /etc
	defer umount -l /etc
}

# bats file_tags=
@test "nothing weakens the administrator's layer" {
	put secret
	put file
	put ~/$USER_POLICY '{"type": "workspace_readwrite", "limits": {"timeout": "1h"}}'
	administer '{"type": "workspace_readonly", "denyPatterns": ["secret"],
		"networkPolicy": {"default": "deny", "allow": ["mirror.example"]}}'
	assert_refused read secret -- --read secret --deny '!secret'
	assert_refused write file -- --write file
	assert_allowed read file
	run inside 'curl -s http://other.example/' --allow-host other.example
	assert_output_has 'denied connect other.example'
}

@test "insecure_none is refused where the administrator has a policy" {
	put ~/$USER_POLICY '{"type": "insecure_none"}'
	administer '{"denyPatterns": ["secret"]}'
	run inside 'touch ran'
	assert_status 125
	assert_output_has '/etc/paddock/sandbox.json does not allow'
	refute test -e ran
}

@test "under the administrator's read boundary, only the administrator's paths are granted" {
	put "$SCRATCH/ours/file"
	put "$SCRATCH/theirs/file"
	serve_echo "$SCRATCH/socket"
	local grants=(--read ../theirs --write ../theirs --socket "$SCRATCH/socket")
	assert_allowed write ../theirs/file -- "${grants[@]}"
	administer "{\"readBoundary\": \"workspace\", \"additionalReadonlyPaths\": [\"$SCRATCH/ours\", \"$PROBE\"]}"
	assert_allowed read ../ours/file -- "${grants[@]}"
	assert_refused read ../theirs/file -- "${grants[@]}"
	assert_refused write ../ours/file -- --write ../ours
	run inside "probe connect $SCRATCH/socket" "${grants[@]}"
	assert_line ENOENT
}
