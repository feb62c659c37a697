#!/usr/bin/env bats
# Files that mix settings with secrets.
# bats file_tags=both
load ../lib/helpers
load ../lib/sandbox

# becomes FILE TEXT COPY: a % in COPY stands for a placeholder.
becomes() {
	local copy pattern
	put "$HOME/$1" "$2"
	copy=$(paddock sandbox -- cat "$HOME/$1" 2>/dev/null)
	pattern=$(sed 's/[][\*?()|]/\\&/g; s/%/+([0-9a-f-])/g' <<<"$3")
	# shellcheck disable=SC2053
	[[ $copy == $pattern && ($3 != *%* || $copy != "$2") ]] || assert_equal "$copy" "$3"
	assert_equal "$(<"$HOME/$1")" "$2"
}

put_maven() { put ~/.m2/settings.xml '<settings><password>hunter2</password></settings>'; }

@test "a setting that is named like a secret loses its value" {
	becomes .gradle/gradle.properties $'a=1\r\n# was hunter2\nrepoPassword = hun\\\r\n  ter2\r\ngpr.key:hunter2\nb=2' \
		$'a=1\r\nrepoPassword = %\r\ngpr.key:%\nb=2'
	becomes .yarnrc $'"//r.example/:_authToken" "hunter2"\nregistry "https://auth.example:8/"' \
		$'"//r.example/:_authToken" ""\nregistry "https://auth.example:8/"'
	becomes .yarnrc.yml $'s:\n  npmAuthIdent: >\n    hunter2\n  npmAlwaysAuth: true\nnpmAuthToken: "${T}"' \
		$'s:\n  npmAuthIdent: ""\n  npmAlwaysAuth: true\nnpmAuthToken: "${T}"'
	becomes .yarnrc.yml $'npmAuthToken:\xc2\xa0hunter2' 'npmAuthToken: ""'
	becomes .terraformrc $'credentials "a.example" {\n  token = "hun\\"ter2"\n}' \
		$'credentials "a.example" {\n  token = ""\n}'
	becomes .bunfig.toml "r = { token = 'hunter2', url = 'u' }" "r = { token = \"\", url = 'u' }"
	becomes .bundle/config $'BUNDLE_GEMS__EXAMPLE: "hunter2"\nBUNDLE_BUILD__PG: "-x"' \
		$'BUNDLE_GEMS__EXAMPLE: "%"\nBUNDLE_BUILD__PG: "-x"'
	becomes .m2/settings.xml $'<s><!-- hunter2 --><id>a</id><password>\nhunter2</password><httpHeaders><value>hunter2</value></httpHeaders><value>b</value></s>' \
		'<s><id>a</id><password>%</password><httpHeaders><value>%</value></httpHeaders><value>b</value></s>'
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
	becomes .gradle/gradle.properties 'github=ghp_hunter2hunter2hunter2' 'github=ghp_%'
}

@test "a secret under an innocent name goes, and a setting that only looks like one stays" {
	becomes .gradle/gradle.properties $'nexus=hunter2\nenv=dev\nv=10.20.30\nrepo=https://a.example\nk=/opt/sdk\norg.gradle.jvmargs=-XX:+HeapDumpOnOutOfMemoryError' \
		$'nexus=%\nenv=dev\nv=10.20.30\nrepo=https://a.example\nk=/opt/sdk\norg.gradle.jvmargs=-XX:+HeapDumpOnOutOfMemoryError'
	becomes .m2/settings.xml '<s><properties><nexus>hunter2</nexus><maven.a>central</maven.a></properties><id>central</id></s>' \
		'<s><properties><nexus>%</nexus><maven.a>central</maven.a></properties><id>central</id></s>'
	becomes .gradle/gradle.properties $'org.gradle.jvmargs=-Xmx1g \\\r\n -Da=abcdefg\r\nb=hunter2' \
		$'org.gradle.jvmargs=-Xmx1g \\\r\n -Da=abcdefg\r\nb=%'
	becomes .condarc $'name: qwzrtk7mnbvxp4lkjhgf\ntag: manylinux2014x86' $'name: %\ntag: manylinux2014x86'
	local hash=0123456789abcdef0123456789abcdef
	becomes .config/pip/pip.conf $'index-url = https://a.example/x7Kq2mZp9Lw4Rt8B/s\ncert = /nix/store/'$hash \
		$'index-url = https://a.example/%/s\ncert = /nix/store/'$hash
	becomes .npmrc $'a=123e4567-e89b-12d3-a456-426614174000\nb='$hash$'\nfund=false' $'a=%\nb=%\nfund=false'
	local feed=a.example/123e4567-e89b-12d3-a456-426614174000/_packaging/f/npm/
	becomes .npmrc "registry=https://me:$hash@$feed" "registry=https://$feed"
}

@test "an unknown setting gets a placeholder, however short or wordy its value is" {
	local secret
	for secret in horse correcthorse qwzrtkmnbvxplkjh 0123456789abcdef Swordfish7 /Ab+cdefgh/ijklmn 1234567890123456; do
		becomes .npmrc "mine=$secret"$'\nnode-linker=hoisted\ninit-author-name=Ann Other\nstore=/opt/x' \
			$'mine=%\nnode-linker=hoisted\ninit-author-name=Ann Other\nstore=/opt/x'
		put ~/.gitconfig "[mine] a = $secret"$'\n[mine] branch = main\n[core] editor = Code7 -w'
		run inside 'git config mine.a; git config mine.branch; git config core.editor'
		assert_output_matches $'^[0-9a-f]+\nmain\nCode7 -w\npaddock: .* placeholders for mine.a in '
		assert_output_lacks "$secret"
	done
	becomes .condarc $'channels:\n  - Lab2024x\nmine:\n  - Swordfish7\n  inner: Swordfish7\nsolver: libmamba' \
		$'channels:\n  - Lab2024x\nmine:\n  - %\n  inner: %\nsolver: libmamba'
	becomes .config/uv/uv.toml $'mine = ["Swordfish7", 3]\nresolution = "lowest-direct"\nt = { a = "horse", b=true } # horse\n[[index]]\nname = "Lab2024x"' \
		$'mine = ["%", 3]\nresolution = "lowest-direct"\nt = { a = "%", b=true } \n[[index]]\nname = "Lab2024x"'
	becomes .yarnrc $'mine "Swordfish7"\nlastUpdateCheck 1700000000000' $'mine "%"\nlastUpdateCheck 1700000000000'
}

@test "a known kind of setting shows whatever its length, and a secret has the placeholder that it has elsewhere" {
	local plain=$'appVersionCode=1000234\nBUILD_NUMBER=20240101\nflavor=enterprise\nsigning.secretKeyRingFile=/home/me/k.gpg'
	becomes .gradle/gradle.properties "$plain"$'\nnexus:horse\nrobin=horse' "$plain"$'\nnexus:%\nrobin=%'
	becomes .config/pip/pip.conf $'[global]\nlogin = correcthorse\nprogress-bar = raw' $'[global]\nlogin = %\nprogress-bar = raw'
	put ~/.gitconfig $'[protocol "file"] allow = user\n[apply] whitespace = fix\n[status] showUntrackedFiles = all'
	assert_equal "$(inside 'git config --global --list' | xargs)" "$(git config --global --list | xargs)"
	put .env PASSWORD=correcthorse
	assert_equal "$(inside 'sed -n "s/^PASSWORD=//p; s/^login = //p" .env ~/.config/pip/pip.conf' | uniq | wc -l)" 1
}

@test "a command that names a tool hears of the placeholders in its settings, and no other does" {
	put ~/.gradle/gradle.properties $'repoPassword=hunter2\nb=1'
	put ~/.npmrc '//a.example/:_authToken=hunter2'
	put ~/.gitconfig '[mine] a = hunter2'
	for options in --no-ask --name=a --name=a; do
		run inside ': ./gradlew build' $options
		assert_output_has "placeholders for repoPassword in $HOME/.gradle/gradle.properties;"
		run inside ': make; : npm test; : git status' $options
		assert_output ''
		run inside 'echo npm error code E401 >&2; false' $options
		assert_output_has "the logins in $HOME/.npmrc;"
	done
	run inside ': ./gradlew build' --read ~/.gradle/gradle.properties
	assert_output ''
}

@test "a registry's login is left out, unless its secret is bound" {
	put ~/.npmrc $'//a.example/:_authToken=${A}\n//b.example/:_authToken=hunter2-of-b\n//c.example/:_authToken=${C}'
	put ~/.pip/pip.conf 'index-url = https://me:hunter2-of-b@b.example/s'
	local show='cat ~/.npmrc ~/.pip/pip.conf | sed "s/$B/SHOWN/"'
	export A=hunter2-of-a B=hunter2-of-b
	for options in --no-ask --name=a; do
		assert_equal "$(inside "$show" $options)" 'index-url = https://b.example/s'
		assert_equal "$(inside "$show" $options --secret A=a.example --secret B=b.example)" \
			$'//a.example/:_authToken=${A}\n//b.example/:_authToken=SHOWN\nindex-url = https://me:SHOWN@b.example/s'
	done
}

@test "the system's settings lose their secrets, and cost no mount if they have none" {
	put ../system/gitconfig $'[user]\nname = me\n[include]\npath = more'
	put ../system/more '[github] token = hunter2'
	put ../system/venv/pip.conf 'index-url = https://me:hunter2@a.example/s'
	put ../system/node/etc/npmrc $'; a comment\nfund=false'
	mkdir ../system/node/bin
	unset GIT_CONFIG_NOSYSTEM
	export GIT_CONFIG_SYSTEM=$SCRATCH/system/gitconfig VIRTUAL_ENV=$SCRATCH/system/venv
	export NVM_BIN=$SCRATCH/system/node/bin
	local check='! grep -r hunter2 ../system; git config user.name; cat ../system/venv/pip.conf'
	assert_equal "$(inside "$check")" $'me\nindex-url = https://a.example/s'
	refute inside 'grep /system/node/ /proc/self/mountinfo'
	echo _authToken=hunter2 >>../system/node/etc/npmrc
	assert_equal "$(inside 'cat ../system/node/etc/npmrc')" fund=false
	inside 'grep -q hunter2 ../system/more' --read ../system/more
}

@test "a project's own settings lose their secrets, at any depth and above the workspace" {
	make_repository
	put .npmrc $'fund=false\n//a.example/:_authToken=hunter2'
	put apps/web/.yarnrc.yml 'npmAuthToken: hunter2'
	put android/gradle.properties $'group=com.example.App2\nstorePassword=hunter2'
	put api/.bundle/config 'BUNDLE_GEMS__EXAMPLE: "hunter2"'
	local options check='! grep -rs hunter2 . && cat .npmrc android/gradle.properties'
	for options in --no-ask --read-only --mount-budget=0; do
		assert_equal "$(inside "$check" $options)" $'fund=false\ngroup=com.example.App2\nstorePassword='
	done
	assert_equal "$(inside 'git add -A; git status -s')" ''
	assert_equal "$(inside 'cat ../../.npmrc' -w apps/web)" fund=false
	inside 'grep -q hunter2 .npmrc' --read .npmrc
}

@test "a project's settings are ordinary with no secret, or with one that git has anyway" {
	put gradle.properties storePassword=android
	put fixture/.npmrc _authToken=dummy
	put windows/gradle.properties $'storePassword=windows\r'
	put windows/.gitattributes '* text eol=crlf'
	make_repository
	put .npmrc $'# ours\nalways-auth=true\n//a.example/:_authToken=${NPM_TOKEN}\n//a.example/:username=me'
	put .yarnrc.yml $'npmAuthToken: "${NPM_TOKEN:-}"\nbuildId: 0123456789abcdef0123456789abcdef'
	put nuget.config '<add key="ClearTextPassword" value="%FEED_TOKEN%"/>'
	assert_allowed write {.,windows}/gradle.properties fixture/.npmrc .npmrc .yarnrc.yml nuget.config
	inside 'echo a=1 >>gradle.properties'
	inside 'echo b=2 >>gradle.properties'
	echo keyPassword=hunter2 >>gradle.properties
	assert_refused read gradle.properties
}

@test "a token that the host adds to a tracked file goes, and git and the tool keep the rest" {
	put .npmrc $'# ours\r\nregistry=https://a.example/\r\n\r\n//b.example/:_authToken=${B}\r'
	put web/.yarnrc.yml $'# ours\nnpmAuthToken: xxxxxxx'
	make_repository
	echo //a.example/:_authToken=hunter2 >>.npmrc
	cp -p web/.yarnrc.yml ../before
	put web/.yarnrc.yml $'# ours\nnpmAuthToken: hunter2'
	touch -r ../before web/.yarnrc.yml
	inside '! grep -rs hunter2 . && git show :.npmrc | cmp - .npmrc && git add -A'
	assert_refused read web/.yarnrc.yml
	assert_equal "$(git diff --cached --name-only)" ''
	echo @c:registry=https://c.example/ >>.npmrc
	inside 'grep -q c.example .npmrc && git add -A'
	refute git grep --cached hunter2
	assert_equal "$(git diff --name-only .npmrc)" .npmrc
}

@test "a token that has replaced a committed variable leaves git nothing to commit or to stash" {
	put .npmrc $'registry=https://a.example/\n//a.example/:_authToken=${TOKEN}'
	chmod +x .npmrc
	put .env secret
	make_repository
	sed -i 's/${TOKEN}/hunter2/' .npmrc
	local options day='grep . .npmrc; echo two >>a; git stash -q; git stash pop -q; git add -A; git status -s'
	for options in --no-ask --mount-budget=0; do
		assert_equal "$(inside "$day" $options)" $'registry=https://a.example/\nM  a'
	done
	git show :.npmrc | grep -q TOKEN
	grep -q hunter2 .npmrc
}

@test "a project's setting that only speaks of a secret is none" {
	put gradle.properties $'jwtVersion=0.12\nandroidx.credentials=1.3.0\nsonar.projectKey=app\nkeyAlias=upload'
	put .npmrc auth-type=legacy
	put .yarnrc.yml $'httpsKeyFilePath: ./a.pem\nnpmAuthIdent: "${USER}:${WORD}"\nnpmAuthToken: ${T} # ours'
	assert_allowed write gradle.properties .npmrc .yarnrc.yml
	echo $'keyPassword=1234.5678\ntokenUrl=https://me:hunter2@a.example' >>gradle.properties
	echo 'npmAuthIdent: "${USER}:hunter2"' >>.yarnrc.yml
	inside '! grep -E "hunter2|5678" gradle.properties .yarnrc.yml && grep -q jwtVersion=0.12 gradle.properties'
}

@test "what a repository's config takes in loses its token, even in a read-only workspace" {
	make_repository app
	git -C app config extensions.worktreeConfig true
	git -C app config --worktree http.extraHeader 'A: hunter2'
	git config -f ../login http.extraHeader 'A: hunter2'
	git -C app config include.path "$SCRATCH/login"
	git -C app remote add origin https://me:hunter2@a.example/r
	local check='! grep -rs hunter2 . ../login && git -C app remote get-url origin'
	assert_equal "$(inside "$check")" https://a.example/r
	assert_equal "$(inside "$check" --read-only)" https://a.example/r
}

@test "a container's repositories are guarded as a sandbox's are, and so are its system's settings" {
	make_bundle sh -c 'cd /ws; cat app/.git/config /etc/gitconfig .npmrc | grep -c hunter2
		for file in hooks/a app/hooks/a app/shared app/other; do probe open write $file && echo $file; done'
	for file in hooks/a app/hooks/a app/shared app/other; do put "$file" '#'; done
	put .git/config "[core] hooksPath = $PWD/hooks"
	put app/.git/config $'[http] extraHeader = hunter2\n[core] hooksPath = hooks\n[include] path = ../shared'
	put .npmrc _authToken=hunter2
	put "$ROOTFS/etc/gitconfig" '[github] token = hunter2'
	mkdir "$ROOTFS/ws"
	edit_config '.annotations["run.paddock.workspace"] = "/ws" |
		.mounts += [{destination: "/ws", type: "bind", source: env.PWD, options: ["rbind"]}]'
	assert_equal "$(paddock run --bundle "$BUNDLE" box | xargs)" '0 EROFS EROFS EROFS app/other'
}

@test "git keeps its settings and those that it includes, without their secrets" {
	put ~/.gitconfig '[user]
	name = "A \"B\" C" # hunter2
	signingKey = 0123456789ABCDEF0123456789ABCDEF01234567
[url "https://me:hunter2@a.example/"]
	insteadOf = a:
[credential]
	helper = "!echo password=hunter2"
	helper = "!echo password=$T"
[include]
	path = local
	path = later'
	put ~/local $'[github]\n\tuser = me\n\ttoken = hunter2\n[http]\n\textraHeader = A: hunter2'
	run --separate-stderr inside 'git config --list; ! grep -rs hunter2 ~/'
	assert_success
	assert_output "$(printf '%s\n' 'user.name=A "B" C' user.signingkey=0123456789ABCDEF0123456789ABCDEF01234567 \
		url.https://a.example/.insteadof=a: 'credential.helper=!echo password=$T' include.path=local \
		github.user=me include.path=later include.path=/dev/.paddock/gitconfig)"
	inside 'grep -q hunter2 ~/local' --read ~/local
}

@test "a repository's config loses its token, and git works on, also in a view or a worktree" {
	make_repository
	git remote add origin https://me:hunter2@a.example/r
	cp .git/config ../before
	local check='! grep -rs hunter2 .git/config && git commit -q --allow-empty -m x && git remote get-url origin'
	assert_equal "$(inside "$check")" https://a.example/r
	assert_equal "$(inside "$check" --mount-budget 0)" https://a.example/r
	inside 'git config a.b c; test "$(git config a.b)" = c; ! grep hunter2 .git/config'
	cmp .git/config ../before
	paddock discard
	inside 'git config user.name Ann; ! grep hunter2 .git/config'
	assert_equal "$(git config --local user.name) $(git remote get-url origin)" 'Ann https://me:hunter2@a.example/r'
	assert_contains "$(inside 'git remote get-url origin' --read .git/config)" hunter2
	assert_refused write .git/config -- --read .git/config
	git worktree add -q ../tree
	assert_equal "$(inside "$check" -w ../tree)" https://a.example/r

	background inside 'touch started; until test -e ../gate; do sleep 0.02; done
		git remote; ! grep -s hunter2 .git/config' >../log 2>&1
	wait_until test -e started
	git config alias.hi '!echo hi'
	touch ../gate
	wait $!
	assert_equal "$(<../log) $(git hi)" 'origin hi'
}

@test "the config of a repository or a submodule below the workspace loses its token" {
	put app/.env
	make_repository app
	make_repository ../lib
	make_repository
	git -c protocol.file.allow=always submodule -q add ../lib lib
	for name in app lib; do git -C $name config remote.origin.url https://me:hunter2@a.example/r; done
	local check='! grep -rs hunter2 . && for name in app lib; do git -C $name status -s; git -C $name remote get-url origin; done'
	assert_equal "$(inside "$check")" $'https://a.example/r\nhttps://a.example/r'
	assert_equal "$(inside "$check" --mount-budget 0)" $'https://a.example/r\nhttps://a.example/r'
	inside 'grep -q hunter2 app/.git/config' --read app/.git/config
}

@test "a branch's remote loses its token, and the branch keeps a name that looks random" {
	local name=0123456789abcdef0123456789abcdef
	make_repository
	git config branch.$name.remote https://me:hunter2@a.example/r
	git config branch.$name.merge refs/heads/$name
	assert_equal "$(inside "git config branch.$name.remote; git config branch.$name.merge")" \
		$'https://a.example/r\nrefs/heads/'$name
}

@test "an include for an ssh remote applies, and an alias is whole or absent" {
	make_repository
	git remote add origin git@a.example:work/r
	git config -f ~/work user.email me@work.example
	git config --global 'includeIf.hasconfig:remote.*.url:git@a.example:work/**.path' work
	git config --global alias.back 'reset --hard 0123456789abcdef0123456789abcdef01234567'
	git config --global alias.new 'log @{u}..HEAD'
	assert_equal "$(inside 'git config user.email; git config --get-regexp ^alias')" \
		$'me@work.example\nalias.new log @{u}..HEAD'
}

@test "a file that the caller's variable moves has its copy, wherever the command's points" {
	put ~/moved/gradle.properties $'a.password=hunter2\nb=1'
	export GRADLE_USER_HOME=~/moved
	run inside 'cat ~/moved/gradle.properties' --env "GRADLE_USER_HOME=$PWD"
	assert_output_matches $'^a.password=[0-9a-f]{7}\nb=1'
}

@test "git's variables lose their secrets, and git still runs" {
	export GIT_CONFIG_COUNT=3 GIT_CONFIG_KEY_0=http.extraheader GIT_CONFIG_VALUE_0='AUTHORIZATION: basic hunter2'
	export GIT_CONFIG_KEY_1=url.https://me:hunter2@a.example/.insteadOf GIT_CONFIG_VALUE_1=a:
	export GIT_CONFIG_KEY_2=user.name GIT_CONFIG_VALUE_2=me INNOCENT=ghp_hunter2hunter2hunter2
	assert_equal "$(inside '! env | grep hunter2; git config user.name')" me
}

@test "no secret shows that the host saves, replaces or makes during a command" {
	put ~/.condarc 'channel: a'
	put ~/.gitconfig $'[user]\n\tname = me\n[include]\n\tpath = later'
	put_maven
	background inside 'touch started; until test -e ../gate; do sleep 0.02; done
		while grep -rqs hunter2 ~/; do sleep 0.02; done
		until grep -qs settings ~/.m2/settings.xml; do sleep 0.02; done
		cat ~/.condarc ~/notes; git config user.name' >../log 2>../errors
	wait_until test -e started
	echo 'password: hunter2' >>~/.condarc
	sed -i s/settings/s/g ~/.m2/settings.xml
	git config --global github.token hunter2
	git config --file ~/later github.token hunter2
	put ~/.config/pip/pip.conf 'index-url = https://me:hunter2@a.example'
	put ~/notes seen
	touch ../gate
	if wait $!; then
		assert_equal "$(<../log)" $'channel: a\nseen\nme'
	else # one of them was opened before its mask was there
		assert_contains "$(<../errors)" 'so the sandbox was ended'
		refute grep hunter2 ../log ../errors
	fi
}

@test "a container gets copies too, whether or not its config sets HOME" {
	make_bundle sh -c 'cat /root/.npmrc /ws/.git/config; cat /root/.netrc /root/.yarnrc; echo offline: true >>/root/.condarc && echo written'
	put "$ROOTFS/root/.npmrc" $'fund=false\n_authToken=hunter2'
	put "$ROOTFS/root/.netrc" 'login hunter2 password hunter2'
	put "$ROOTFS/root/.condarc" "channel: a"
	ln -s .netrc "$ROOTFS/root/.yarnrc"
	put "$ROOTFS/ws/.git/config" '[http] extraHeader = hunter2'
	edit_config '.annotations["run.paddock.workspace"] = "/ws" | .root.readonly = false'
	assert_equal "$(paddock run box 2>/dev/null)" $'fund=false\nwritten'
	edit_config '.process.env += ["HOME=/root"]'
	assert_equal "$(paddock run box 2>/dev/null)" $'fund=false\nwritten'
}

@test "a file without a secret is an ordinary one where the command may write" {
	put condarc 'channel: a' && ln -s "$PWD/condarc" ~/.condarc
	put ~/.yarnrc 'tag b'
	assert_allowed write condarc ~/.yarnrc -- --write ~
	assert_refused read ~/.yarnrc -- --deny-path ~/.yarnrc
}

@test "a name in Latin-1 is kept as it is, and does not stop a bundle" {
	put ~/.gitconfig $'[user]\nname = Jos\xe9'
	assert_equal "$(inside 'git config user.name')" $'Jos\xe9'
	paddock spec --sandbox --bundle ../box -- true
	paddock run --bundle ../box box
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
	inside "! mv ~/.m2 ~/moved && $check" --write ~
	paddock spec --sandbox --bundle ../box -- sh -c "$check"
	paddock run --bundle ../box box
	rm pom.xml
	mv ~/.m2 ~/dotfiles && ln -s dotfiles ~/.m2
	inside "$check"
	local name denies=()
	for name in ~/dotfiles/{1..100}; do : >"$name" && denies+=(--deny-path "$name"); done
	run paddock plan --mount-budget 1 "${denies[@]}"
	assert_output_matches 'view +- '
	inside "$check" --mount-budget 1 "${denies[@]}"
}

@test "a link into the system's directories, or one that a read boundary shows, has the copy" {
	put ~/dotfiles/bin/gitconfig $'[user]\n\tname = me\n\ttoken = hunter2'
	ln -s dotfiles/bin/gitconfig ~/.gitconfig
	put ../narrow.json '{"readBoundary": "workspace"}'
	local check='git config user.name; ! grep -Rs hunter2 ~/'
	assert_equal "$(inside "$check" --policy ../narrow.json || echo failed)" me
	chmod +x ~/.gitconfig # as a program, it is not denied for a link's sake
	assert_equal "$(inside "$check" || echo failed)" me
	assert_refused read ~/.gitconfig -- --deny-path ~/dotfiles
}

@test "a file that no copy can stand for is denied" {
	put ~/.terraformrc 'token = "hunter2'
	printf 'a\0b\0' >~/.condarc
	put ~/.netrc 'machine a login hunter2' && ln -s .netrc ~/.yarnrc.yml
	put ~/.aws/credentials '[a]' && put ~/.gitconfig '[include] path = .aws/credentials'
	assert_refused read ~/.netrc ~/.yarnrc.yml ~/.aws/credentials
	put .env 'hunter2 _authToken=a' && ln -s .env yarnrc && ln -s "$PWD/yarnrc" ~/.yarnrc
	assert_refused read ~/.terraformrc ~/.condarc ~/.yarnrc yarnrc
	assert_allowed read ~/.terraformrc .env -- --read ~/.terraformrc --read .env
}

@test "a tool is not given its project's settings without their secrets in silence" {
	put gradle.properties $'appVersionCode=1000234\nsigningPassword=correcthorse'
	run inside 'cat gradle.properties'
	assert_output_lacks correcthorse
	assert_output_has 'the command got gradle.properties without secrets'
	run inside 'cat gradle.properties' --read gradle.properties
	assert_output_has correcthorse
	assert_output_lacks 'without secrets'
	make_repository
	run inside 'cat gradle.properties'
	assert_output_lacks 'without secrets'
}
