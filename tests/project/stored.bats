#!/usr/bin/env bats
# What a release stored opens whole. Releases wrote the files in tests/data/stored: never regenerate them.
# bats file_tags=user
# shellcheck disable=SC2016
load ../lib/helpers
load ../lib/sandbox

stored() { sed "s,@SCRATCH@,$SCRATCH,g" "$SOURCE/tests/data/stored/$1"; }

# What the stored policy and bundle speak of.
put_files() {
	local file
	for file in a.key a.pem public.key locked .env .env.test ~/diary ~/scratch/{kept,free} \
		~/.aws/{config,credentials} ~/sockets/note; do put "$file"; done
	put ~/.m2/settings.xml '<s><password>hunter2</password></s>'
}

CHECK='for path in a.key a.pem public.key locked .env .env.test ~/diary ~/scratch/* ~/.aws/c?????; do
	probe open read "$path" >/dev/null && printf r; probe open write "$path" >/dev/null && printf w
	printf ,; done; cat ~/.m2/settings.xml'
CHECKED=',,rw,r,,r,,rw,r,r,<s><password></password></s>'

@test "a policy keeps every field" {
	put_files
	put ~/.config/paddock/sandbox.json "$(stored sandbox.json)"
	paddock spec --sandbox --bundle ../box -- true 2>../refusal || :
	assert_contains "$(<../refusal)" timeout
	put ~/.config/paddock/sandbox.json "$(stored sandbox.json | jq 'del(.limits.timeout)')"
	paddock spec --sandbox --bundle ../box -- true
	run jq -c '[.linux.resources | .memory.limit, .cpu.quota] + [.process.rlimits[].hard] +
		(.annotations["run.paddock.resolved"] | fromjson |
		[.mountBudget, .publishPorts[], .allowHosts[].text, .denyHosts[].text, .sockets[]])' \
		../box/config.json
	assert_output_matches '^\[536870912,50000,10[0-9],100,18473,"\*.example.com:443","bad.example.com",".*/sockets"\]$'
	put ~/.config/paddock/sandbox.json "$(stored sandbox.json | jq 'del(.limits, .publishPorts)')"
	assert_equal "$(paddock sandbox -- sh -c "$CHECK; echo \$STORED; probe write /tmp/x x" 2>/dev/null |
		sed -E "s/>[0-9a-f]{7}</>PLACEHOLDER</")" \
		"${CHECKED/<password>/<password>PLACEHOLDER}"$'\nyes\nEROFS'
}

@test "an approval holds for the text that was approved, and outlasts a new one" {
	mkdir -p ~/.local/state && mkdir -m 700 ~/.local/state/paddock
	stored trust.json >~/.local/state/paddock/trust.json
	put ../other/.paddock/sandbox.json '{"env": ["A=b"]}'
	(cd ../other && paddock trust)
	put .paddock/sandbox.json $'// caf\xc3\xa9\r\n{"env": ["TRUSTED=yes"]}'
	assert_equal "$(inside 'echo $TRUSTED')" yes
	put .paddock/sandbox.json '{"env": ["TRUSTED=yes"]}'
	assert_equal "$(inside 'echo $TRUSTED')" ''
}

@test "a bundle's resolved policy keeps its rules, lifts and copies" {
	put_files
	paddock spec --sandbox --bundle ../box --write ~/scratch -- sh -c "$CHECK"
	BUNDLE=$SCRATCH/box edit_config --arg text "$(stored resolved.json)" \
		'.annotations["run.paddock.resolved"] = $text'
	assert_equal "$(paddock run --bundle ../box box 2>/dev/null)" "$CHECKED"
}

@test "a container's config opens although create would now refuse it" {
	make_bundle sleep 600
	detached box create
	jq '.linux += {intelRdt: {}, resources: {rdma: {a: {}}, blockIO: {weightDevice: [{major: 8, minor: 0}]}}}' \
		config.json >"$STATE_ROOT/box/config.json"
	paddock start box
	assert_equal "$(paddock exec box echo ran)" ran
}

@test "a history keeps its commands, and can undo them" {
	inside true --history
	store=$(echo "$XDG_STATE_HOME"/paddock/private/history/*)
	flock "$store/format" cp -r "$SOURCE"/tests/data/stored/history/. "$store"
	stored history/log >"$store/log"
	put edited new
	assert_equal "$(paddock log --json | jq -c '.[] | [.words[0], .status, .grants[], .changes[].path]')" \
		'["sh",3,"--allow-host example.com","edited","gone","gone/link"]'
	paddock undo
	assert_equal "$(cat edited; stat -c %a gone; readlink gone/link)" $'old\n700\nnowhere'
}

@test "a project's approved grants still hold, and those of a later version are refused" {
	put .env API_KEY=hunter2hunter2
	paddock sandbox --remember project --allow-host site.test -- true
	local file=("$XDG_STATE_HOME"/paddock/private/approved/*.json)
	refute inside 'grep hunter2 .env'
	stored approved.json >"${file[0]}"
	inside 'grep hunter2 .env'
	stored approved.json | jq '.version = 2' >"${file[0]}"
	run inside true
	assert_failure
	assert_output_has version
}
