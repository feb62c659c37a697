#!/usr/bin/env bats
# Hard links of denied files that lie outside the workspace, or lead deep into a denied directory.
# bats file_tags=both
# shellcheck disable=SC2016,SC2154

load helpers
load sandbox

# link FILE NAME
link() { mkdir -p "$(dirname "$2")" && ln "$1" "$2"; }

# reads_of DIRECTORY COMMAND...: how often the command lists that directory.
reads_of() {
	allow_tracer
	strace -fy -e trace=getdents64 -o "$SCRATCH/trace" "${@:2}" >/dev/null
	grep -c "$1>" "$SCRATCH/trace" || :
}

@test "a hard link outside the workspace is denied as its file is" {
	put .env
	put notes
	put secrets/token
	put ~/.ssh/id_ed25519
	for file in .env notes secrets/token; do link $file "$SCRATCH/backup/$file"; done
	link ~/.ssh/id_ed25519 ~/keys/copy
	assert_refused read ../backup/{.env,secrets/token} ~/keys/copy -- --deny secrets/
	assert_allowed read ../backup/{notes,secrets/token}
	assert_allowed read ../backup/.env -- --read .env
}

@test "the search for such links is made once, and again when they change" {
	require_command strace
	put .env
	link .env ../backup/one
	assert_refused read ../backup/one
	echo more >>.env
	assert_equal "$(reads_of backup paddock plan)" 0
	link .env ../backup/two
	refute test "$(reads_of backup paddock plan)" = 0
	mv ../backup ../moved
	put ../backup/one
	assert_refused read ../moved/{one,two}
	assert_allowed read ../backup/one
}

@test "nor is it repeated for hundreds of files" {
	require_command strace
	mkdir keys
	touch keys/{1..400}.key
	cp -al keys ../backup
	refute test "$(reads_of backup paddock plan --deny '*.key')" = 0
	assert_equal "$(reads_of backup paddock plan --deny '*.key')" 0
}

# bats test_tags=user
@test "nor for a file of which it finds no name" {
	require_command strace
	put ../other/shut/key
	link ../other/shut/key ../other/shut/again
	mkdir ../other/far
	chmod 0311 ../other/shut
	defer chmod 0755 "$SCRATCH/other/shut"
	make_bundle true
	edit_config --arg top "$SCRATCH" '.annotations = {"run.paddock.workspace": "/ws",
		"run.paddock.policy": ({denyPaths: ["/other/shut/key"]} | tojson)} | .mounts += [
		{destination: "/ws", source: "\($top)/work", options: ["bind"]},
		{destination: "/other", source: "\($top)/other", options: ["bind"]}]'
	refute test "$(reads_of far paddock run box)" = 0
	assert_equal "$(reads_of far paddock run box)" 0
}

@test "a bundle denies a hard link in another of its mounts, and starts if one is out of its sight" {
	put .env SECRET
	put notes ordinary
	link .env ../other/secret
	link .env ../unseen
	link notes ../other/notes
	make_bundle sh -c 'probe read /other/secret; cat /other/notes'
	edit_config --arg top "$SCRATCH" '.annotations["run.paddock.workspace"] = "/ws" | .mounts += [
		{destination: "/ws", source: "\($top)/work", options: ["bind"]},
		{destination: "/other", source: "\($top)/other", options: ["bind"]}]'
	for _ in search recall; do
		run paddock run box
		assert_output $'EACCES\nordinary'
	done
}

@test "what a package manager has linked from its store is denied only in the workspace" {
	mkdir -p env/conda-meta
	for file in node_modules/a/.env .venv/lib/site-packages/a/.env env/ssl/.env; do
		put "../store/$file"
		link "../store/$file" $file
		assert_refused read $file
		assert_allowed read "../store/$file" -- --deny .venv/
	done
}

@test "a link into the depths of a large denied directory is denied, and only then is that read" {
	require_command strace
	mkdir -p data/{1..200}/deep src
	put data/7/deep/secret
	put src/notes
	assert_equal "$(reads_of /deep paddock plan --deny data/)" 0
	link data/7/deep/secret src/link
	link src/notes src/again
	assert_refused read src/link -- --deny data/
	assert_allowed read src/again -- --deny data/
}
