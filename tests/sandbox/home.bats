#!/usr/bin/env bats
# The caller's home directory, PATH and loopback.
# bats file_tags=both
# shellcheck disable=SC2016
load ../lib/helpers
load ../lib/sandbox

@test "the login of an unknown tool is denied, and its other files are not" {
	local logins=(~/.novel/credentials ~/.novel/.env "$XDG_CONFIG_HOME"/novel/auth.json
		~/.local/share/novel/access_token.txt ~/.novel/oauth-tokens.yaml)
	local others=(~/.novel/settings.json ~/.novel/auth.js ~/.novel/auth/plugin.lua ~/notes/token)
	for file in "${logins[@]}" "${others[@]}"; do put "$file"; done
	assert_refused read "${logins[@]}"
	assert_allowed read "${others[@]}"
	assert_allowed read ~/.novel/credentials -- --read ~/.novel/credentials
}

@test "a login is denied in the usual place too, where a variable names another" {
	export XDG_CONFIG_HOME=$HOME/moved
	for file in ~/{.config,moved}/novel/{token,settings}; do put "$file"; done
	assert_refused read ~/{.config,moved}/novel/token
	assert_allowed read ~/{.config,moved}/novel/settings
}

@test "a named sandbox is denied a login that the user makes later" {
	put ~/.novel/settings.json
	assert_allowed read ~/.novel/settings.json -- --name day
	put ~/.novel/token
	put ~/.newer/token
	assert_refused read ~/.novel/token ~/.newer/token -- --name day
}

@test "a workspace in a dot directory keeps its own files" {
	put ~/.project/auth.json
	cd ~/.project
	assert_allowed read auth.json
}

@test "a directory of the PATH in the runtime directory gives the host's program" {
	put ~/versions/22/bin/node-like 'echo linked'
	put "$XDG_RUNTIME_DIR/shims/tool-like" 'echo real'
	put "$XDG_RUNTIME_DIR/token"
	chmod +x ~/versions/22/bin/node-like "$XDG_RUNTIME_DIR/shims/tool-like"
	ln -s ~/versions/22 "$XDG_RUNTIME_DIR/current"
	PATH=$XDG_RUNTIME_DIR/current/bin:$XDG_RUNTIME_DIR/shims:$PATH
	assert_equal "$(inside 'node-like; tool-like; ls "$XDG_RUNTIME_DIR"' | xargs)" 'linked real shims'
}

@test "a lookup that asks only for configured kinds of address finds the loopback" {
	inside 'python3 -c "import socket
socket.getaddrinfo(\"127.0.0.1\", 80, socket.AF_INET, flags=socket.AI_ADDRCONFIG)"'
}

@test "a change to what pre-commit, lefthook, mise or a dev container runs is held" {
	local files=(.pre-commit-config.yaml lefthook.yml mise.toml .devcontainer/devcontainer.json)
	for file in "${files[@]}"; do put "$file" host; done
	make_repository
	inside "for file in ${files[*]} notes.toml; do echo changed >\$file; done" 2>/dev/null
	assert_equal "$(cat "${files[@]}" notes.toml | xargs)" 'host host host host changed'
}
