#!/usr/bin/env bats
# Files in the home directory that mix settings with secrets.
# bats file_tags=both
load helpers
load sandbox

# becomes FILE TEXT COPY
becomes() {
	put "$HOME/$1" "$2"
	assert_equal "$(paddock sandbox -- cat "$HOME/$1")" "$3"
	assert_equal "$(<"$HOME/$1")" "$2"
}

put_maven() { put ~/.m2/settings.xml '<settings><password>hunter2</password></settings>'; }

@test "a setting that is named like a secret loses its value" {
	becomes .gradle/gradle.properties $'a=1\r\n# was hunter2\nrepoPassword = hun\\\r\n  ter2\r\ngpr.key:hunter2\nb=2' \
		$'a=1\r\nrepoPassword = \r\ngpr.key:\nb=2'
	becomes .yarnrc $'"//r.example/:_authToken" "hunter2"\nregistry "https://auth.example:8/"' \
		$'"//r.example/:_authToken" ""\nregistry "https://auth.example:8/"'
	becomes .yarnrc.yml $'s:\n  npmAuthIdent: >\n    hunter2\n  npmAlwaysAuth: true\nnpmAuthToken: "${T}"' \
		$'s:\n  npmAuthIdent: ""\n  npmAlwaysAuth: true\nnpmAuthToken: "${T}"'
	becomes .yarnrc.yml $'npmAuthToken:\xc2\xa0hunter2' 'npmAuthToken: ""'
	becomes .terraformrc $'credentials "a.example" {\n  token = "hun\\"ter2"\n}' \
		$'credentials "a.example" {\n  token = ""\n}'
	becomes .bunfig.toml "r = { token = 'hunter2', url = 'u' }" "r = { token = \"\", url = 'u' }"
	becomes .bundle/config $'BUNDLE_GEMS__EXAMPLE: "hunter2"\nBUNDLE_BUILD__PG: "-x"' \
		$'BUNDLE_GEMS__EXAMPLE: ""\nBUNDLE_BUILD__PG: "-x"'
	becomes .m2/settings.xml $'<s><!-- hunter2 --><id>a</id><password>\nhunter2</password><httpHeaders><value>hunter2</value></httpHeaders><value>b</value></s>' \
		'<s><id>a</id><password></password><httpHeaders><value></value></httpHeaders><value>b</value></s>'
	becomes .nuget/NuGet/NuGet.Config \
		'<c><add key="a" value="b"/><add value="hunter2" key="http_proxy.password"/><apikeys><add key="u" value="hunter2"/></apikeys></c>' \
		'<c><add key="a" value="b"/><apikeys></apikeys></c>'
}

@test "an address loses its login, and a well-known token goes wherever it is" {
	becomes .config/pip/pip.conf $'index-url = https://me:hun@ter2@a.example/s\nproxy = me:hunter2@b.example:1' \
		$'index-url = https://a.example/s\nproxy = b.example:1'
	becomes .pip/pip.conf 'index-url=https://hunter2@a.example/s?sig=hunter2' 'index-url=https://a.example/s'
	becomes .config/uv/uv.toml "u = ['https://a:hun/ter2@a.example','https://b:hunter2@b.example']" \
		"u = ['https://a.example','https://b.example']"
	becomes .condarc '- https://a.example/t/hunter2/main' '- https://a.example/main'
	becomes .gradle/gradle.properties 'github=ghp_hunter2hunter2hunter2' 'github='
}

@test "a file without a secret is the host's own" {
	put ~/.yarnrc.yml $'# the mirror\nnpmRegistryServer: "https://a.example:8/@scope"'
	assert_equal "$(inside 'stat -c %d:%i ~/.yarnrc.yml')" "$(stat -c %d:%i ~/.yarnrc.yml)"
}

@test "why names the copy, and naming the file shows the original" {
	put_maven
	run paddock why read ~/.m2/settings.xml
	assert_output_has "a copy without its secrets; for all of it: --read $HOME/.m2/settings.xml"
	inside '! grep hunter2 ~/.m2/settings.xml' --read ~/.m2
	inside 'grep hunter2 ~/.m2/settings.xml' --read ~/.m2/settings.xml
	run paddock spec --seatbelt
	assert_output_has '"/.m2/settings.xml"'
}

@test "the copy holds in a cache, in a bundle, behind a link and under a view" {
	put_maven
	put pom.xml
	local check='grep -q settings ~/.m2/settings.xml && ! grep -rs hunter2 ~/'
	inside "$check"
	refute paddock why write ~/.m2/settings.xml
	assert_refused write ~/.m2/settings.xml
	paddock spec --sandbox --bundle ../box -- sh -c "$check"
	paddock run --bundle ../box box
	rm pom.xml
	mv ~/.m2 ~/dotfiles && ln -s dotfiles ~/.m2
	inside "$check"
	local name denies=()
	for name in ~/dotfiles/{1..100}; do : >"$name" && denies+=(--deny-path "$name"); done
	run paddock plan --mount-budget 1 "${denies[@]}"
	assert_output_matches '(view|overlay) +- '
	inside "$check" --mount-budget 1 "${denies[@]}"
}

@test "a file that no copy can stand for is denied" {
	put_maven
	assert_refused read ~/.m2/settings.xml -- --write ~/.m2
	put ~/.terraformrc 'token = "hunter2'
	printf 'a\0b\0' >~/.condarc
	put yarnrc '_authToken hunter2' && ln -s "$PWD/yarnrc" ~/.yarnrc
	assert_refused read ~/.terraformrc ~/.condarc ~/.yarnrc yarnrc
	assert_allowed read ~/.terraformrc ~/.yarnrc -- --read ~/.terraformrc --read ~/.yarnrc
}
