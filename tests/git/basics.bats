#!/usr/bin/env bats
# Git in a sandbox: it works as on the host, and records no mask.

load ../lib/helpers
load ../lib/sandbox

# Edits a, and prints what git then sees and records.
DAY='echo two >>a; git status --short; git diff --name-only; git stash -q; git stash pop -q
	git add -A; git commit -qam edit; git show --name-only --format=; git status --short'
DAY_OUTPUT=$' M a\na\na'

# bats test_tags=both
@test "with .env tracked, git works as on the host and the commit holds only the edit" {
	deny_dotenv_files
	put .env secret
	put tools/.env.sh secret
	chmod +x tools/.env.sh
	make_repository
	run inside "$DAY"
	assert_output "$DAY_OUTPUT"
	assert_equal "$(git show HEAD:.env)$(git status --short)" secret
}

# bats test_tags=both
@test "a file that is replaced by one of its size and second is committed, beside denied ones" {
	for name in b c d; do put $name "$name$name$name"; done
	put .env template
	put private/deep/key secret
	ln -s /usr/bin/env .env.link
	make_repository
	touch -r a b c d
	git status >/dev/null
	put .env 'my own key'
	wait_until eval '(($(date +%s) > $(stat -c %Z d)))' # git compares whole seconds of ctime
	local replace='mv b a; cp -p d c; git add -A; git diff --cached --no-renames --name-only | xargs'
	cp .git/index ../index
	assert_equal "$(inside "$replace" --deny private/)" 'a b c'
	assert_refused read .env private/deep/key private -- --deny private/
	assert_refused write .env private/deep/key -- --deny private/
	inside 'test -e .env && ! cat .env 2>/dev/null'
	cp ../index .git/index
	assert_equal "$(inside 'git status --short | xargs' --deny private/ --mount-budget 0)" 'M a D b M c'
}

# bats test_tags=both
@test "a command gets all of its --pids beside a tracked file's mask, in a view and in a named sandbox" {
	deny_dotenv_files
	is_root && [ ! -w /sys/fs/cgroup ] && skip "root needs a cgroup for this limit"
	put .env secret
	make_repository
	local options forks='for (1..$ARGV[0]) { push @all, fork // exit 1; $all[-1] or sleep } kill 9, @all'
	# shellcheck disable=SC2086 # the options are to be split
	for options in --no-ask --name=kept '--name=viewed --mount-budget=0'; do
		paddock sandbox --pids 4 $options -- perl -e "$forks" 3
		refute paddock sandbox --pids 4 $options -- perl -e "$forks" 12 &>/dev/null
	done
}

@test "without FUSE, git still leaves a tracked .env alone" {
	require_root "to take /dev/fuse away"
	deny_dotenv_files
	put .env secret
	ln -s /usr/bin/env .env.link
	touch -hd '1 hour ago' .env.link
	make_repository
	[ ! -e /dev/fuse ] || { mount --bind -o nodev /dev/fuse /dev/fuse && defer umount /dev/fuse; }
	run inside "$DAY"
	assert_output "$DAY_OUTPUT"
}

@test "so it does if the file's group has no number in the sandbox" {
	require_root "to give a file to another group"
	deny_dotenv_files
	put .env secret
	make_repository
	chgrp 4321 .env
	git status >/dev/null
	run unshare -Ur paddock sandbox -- sh -ec "$DAY"
	assert_output "$DAY_OUTPUT"
}

# bats test_tags=user
@test "a tracked .env that the host replaces during a command stays unchanged for git" {
	deny_dotenv_files
	put .env template
	make_repository
	background inside "touch .git/started
		until test -e ../gate; do sleep 0.02; done
		while probe open read .env >/dev/null; do sleep 0.02; done; $DAY" >../log 2>../errors
	wait_until test -e .git/started
	sed -i s/template/key/ .env
	touch ../gate
	wait $!
	assert_equal "$(<../log)" "$DAY_OUTPUT"
}

# bats test_tags=both
@test "a tracked .env does not disturb a git that gets no variables, and the config stays protected" {
	deny_dotenv_files
	put .env secret
	make_repository
	git config user.name Test && git config user.email test@example.com
	cp .git/config ../config
	run paddock sandbox -- env -i PATH="$PATH" sh -ec "$DAY"
	assert_output "$DAY_OUTPUT"
	assert_refused write .git/config
	inside 'git config alias.a b'
	cmp .git/config ../config
	inside 'git config alias.a b' --write .git/config
	assert_equal "$(git config alias.a) $(git config include.path)" 'b '
}

# bats test_tags=user
@test "the same holds in a clone that was made this second" {
	deny_dotenv_files
	put ../origin/.env secret
	make_repository ../origin
	git clone -q ../origin .
	put a ONE # as long as before, and most likely in the same second
	assert_equal "$(inside 'git status --short')" ' M a'
	run inside "$DAY"
	assert_output "$DAY_OUTPUT"
}

@test "so it does where the file system counts whole seconds, and only the edited file is touched" {
	require_root "to mount a file system"
	require_command mkfs.ext4
	put ../origin/.env secret
	make_repository ../origin
	truncate -s 16M ../image
	mkfs.ext4 -q -I 128 ../image 2>/dev/null
	mkdir ../old
	mount -o loop ../image ../old || skip "no loop device"
	defer umount -l "$SCRATCH/old"
	git clone -q ../origin ../old/clone
	cd ../old/clone
	put a ONE
	local before
	before=$(stat -c %Y .env)
	assert_equal "$(inside 'git status --short') $(stat -c %Y .env)" " M a $before"
}

# bats test_tags=user
@test "a tracked .env that the host has edited is left out, and keeps the edit" {
	put .env template
	make_repository
	git update-index --index-version 4
	put .env 'my own key'
	run inside "$DAY"
	assert_output "$DAY_OUTPUT"
	assert_equal "$(git status --short) $(<.env)" ' M .env my own key'
}

# bats test_tags=user
@test "a split index is read whole: its shared, replaced, added and removed entries" {
	deny_dotenv_files
	for number in {100..299}; do put "files/$number"; done
	for name in kept replaced removed; do put "files/z/.env.$name" template; done
	make_repository
	git config core.splitIndex true
	git config splitIndex.maxPercentChange 100
	git update-index --split-index
	put files/z/.env.replaced 'another template'
	put .env template
	git rm -q files/z/.env.removed
	touch -d '2 hours ago' .env files/z/.env.replaced files/1*
	git add -A
	git commit -qm more
	for name in .env files/z/.env.{kept,replaced,removed}; do put "$name" 'my own key'; done
	run inside "$DAY"
	assert_output "$DAY_OUTPUT"
}

# bats test_tags=user
@test "a large index is read to its last entry, in each version" {
	deny_dotenv_files
	mkdir files
	touch files/"$(printf 'n%.0s' {1..100})"{1..1500}
	put z/.env secret
	make_repository
	for version in 2 4; do
		git update-index --index-version $version
		assert_equal "$(inside "$DAY")" "$DAY_OUTPUT"
	done
}

# bats test_tags=user
@test "tracked links that are denied do not disturb git" {
	put .env.dev secret
	put ../shared secret
	ln -s .env.dev .env
	ln -s ../shared .env.local
	touch -hd '1 hour ago' .env .env.local
	make_repository
	run inside "$DAY"
	assert_output "$DAY_OUTPUT"
	assert_refused read .env .env.local
	assert_refused write .env .env.local
}

# bats test_tags=user
@test "a denied directory with tracked files does not disturb git" {
	put secrets/deep/key secret
	make_repository
	run inside "$DAY; ! probe read secrets/deep/key >/dev/null" --deny secrets/
	assert_success
	assert_output "$DAY_OUTPUT"$'\npaddock: denied read secrets/deep/key (rule "secrets/", command line)'
}

# bats test_tags=user
@test "git add -A passes over untracked denied files, whichever rule denies them" {
	make_repository
	for file in .env .env.example 'odd [name] .key' sub/private/x sub/x private; do put "$file"; done
	put sub/.cursorignore /private
	run inside 'git add -A; git diff --cached --name-only' --deny '*.key'
	assert_output "$(printf '%s\n' .env.example private sub/.cursorignore sub/x)"
}

# bats test_tags=user
@test "that holds for hundreds of them, and for a repository made inside" {
	mkdir data
	touch data/{1..300}.key data/keep.key .env
	run inside 'git init -q; git add -A; git ls-files' --deny '*.key' --deny '!keep.key'
	assert_output data/keep.key
}

# bats test_tags=user
@test "the user's own excludes and GIT_CONFIG variables stay in force" {
	make_repository
	put ~/.gitconfig $'[includeIf "gitdir:work/"]\n\tpath = more'
	put ~/more $'[Core]\n\texcludesFile = "~/my ignore" # mine'
	put ~/'my ignore' '*.swp'
	touch .env a.swp new
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=alias.st GIT_CONFIG_VALUE_0='status --short'
	run inside 'git st'
	assert_output '?? new'
}

# bats test_tags=user
@test "so do excludes that count by a remote's address" {
	make_repository
	git remote add origin https://a.example/work/r
	for name in work other; do
		put ~/$name.ignore "*.$name"
		git config -f ~/$name core.excludesFile ~/$name.ignore
		git config --global "includeIf.hasconfig:remote.*.url:https://a.example/$name/**.path" $name
		touch a.$name
	done
	assert_equal "$(inside 'git status --short')" '?? a.other'
}

# bats test_tags=user
@test "a linked worktree writes what all worktrees have in common" {
	make_repository ../main
	git -C ../main worktree add -q "$PWD"
	put ../main/.git/common/note
	assert_allowed write ../main/.git/common/note
	assert_refused write ../main/.git/description
}

# bats test_tags=user
@test "another repository, made in /tmp, may add its .env" {
	make_repository
	put .env
	run inside 'git init -q /tmp/other; cd /tmp/other; touch .env; git add -A; git ls-files'
	assert_output .env
}

# bats test_tags=user
@test "a repository's config cannot have a secret shown as its excludes" {
	make_repository
	put ~/.aws/credentials hunter2
	ln -s ~/.aws/credentials innocent
	put .env
	export API_TOKEN=hunter2
	for path in ~/.aws/credentials innocent /proc/self/environ; do
		git config core.excludesFile "$path"
		run inside 'cat "$(git config core.excludesFile)"'
		assert_line /.env
		assert_output_lacks hunter2
	done
}

# bats test_tags=user
@test "from a subdirectory of a repository, denied files are passed over too" {
	put app/.env
	put .env
	put .env.example
	make_repository
	put app/.env.local
	put app/new
	cd app
	run inside 'git status --short'
	assert_output '?? new'
	assert_refused read ../.env
	assert_allowed read ../.env.example
	assert_refused write ../.git/config ../.git/hooks/pre-push.sample ../a
	assert_allowed write ../.git/index
	assert_refused write ../.git/index -- --read-only
}

# bats test_tags=user
@test "a repository that holds the home directory is not opened for a workspace below it" {
	make_repository ~
	mkdir ~/notes && cd ~/notes
	assert_refused write ../.git/index
	assert_allowed write ../.git/index -- --write ../.git
}

# bats test_tags=both
@test "a linked worktree commits, while the main one's hooks, config and files stay unwritable" {
	put ../main/.env secret
	make_repository ../main
	git -C ../main worktree add -q "$PWD"
	git -C ../main worktree add -q ../third
	git -C ../main pack-refs --all
	touch -d '1 hour ago' .env a && git status >/dev/null
	run inside "$DAY; git branch gone; git pack-refs --all; git repack -qd; git update-ref -d refs/heads/gone"
	assert_success
	assert_output "$DAY_OUTPUT"
	assert_refused write .git ../main/a ../main/.git/{config,HEAD,index,hooks/pre-push.sample} \
		../main/.git/worktrees/{work/commondir,work/gitdir,third/HEAD}
	assert_refused read ../main/.env
	run inside 'echo /tmp >../main/.git/commondir'
	refute test -e ../main/.git/commondir
}

# bats test_tags=user
@test "a submodule commits, while its and its parent's hooks and config stay unwritable" {
	make_repository ../library
	make_repository
	git -c protocol.file.allow=always submodule -q add ../library lib
	put lib/.env
	assert_refused write lib/.git .git/modules/lib/{config,hooks/pre-push.sample}
	assert_equal "$(inside 'git -C lib status --short')" ""
	cd lib
	run inside "$DAY"
	assert_output "$DAY_OUTPUT"
	assert_refused write ../a ../.git/{config,index} ../.git/modules/lib/{config,hooks/pre-push.sample}
}

# bats test_tags=user
@test "an index with SHA-256 names, or with long paths in version 4, is read rightly" {
	deny_dotenv_files
	local long
	long=$(printf 'd%.0s' {1..200})
	for format in sha1 sha256; do
		git init -q -b main --object-format=$format ../$format
		cd ../$format
		for file in "$long/.env" z/.env; do put "$file" secret; done
		put a one
		commit_all
		git update-index --index-version 4
		run inside "$DAY"
		assert_output "$DAY_OUTPUT"
	done
}
