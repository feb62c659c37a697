# Refuses a git command, or `rm -r`, that would stop half way at a file that it cannot change.
# held/preflight_hook.c runs this first, with the program's name and its arguments. After
# --run come those of a static git, which cannot replace a file that has a view, and is run from here.
# shellcheck shell=sh disable=SC2086,SC2154 # lists are split at line ends; paddock sets two

REFUSED=77
newline='
'

# Whether the path is mounted on, holds such a path, is masked, or lies where nothing can be written.
is_fixed() {
	case $newline$mounted in *"$newline$1$newline"* | *"$newline$1/"*) return 0 ;; esac
	if [ -e "$1" ] && [ ! -r "$1" ] && [ ! -L "$1" ]; then return 0; fi
	directory=${1%/*}
	while [ "$directory" ] && [ ! -d "$directory" ]; do directory=${directory%/*}; done
	[ ! -w "$directory/" ]
}

# refuse_any PREFIX: for the paths on the standard input. Git puts an odd name in quotes.
refuse_any() {
	while read -r path; do
		path=$1${path#\"}
		path=${path%/}
		is_fixed "$path" || continue
		case $newline$mounted in *"$newline$path/"*)
			rest=$newline$mounted
			rest=${rest#*"$newline$path/"}
			path=$path/${rest%%"$newline"*}
			;;
		esac
		printf "%s: cannot change '%s': Permission denied\n" "$program" "${path#"$PWD"/}" >&3
		printf '%s: nothing was changed, since it would have stopped half way\n' "$program" >&3
		return $REFUSED
	done
}

# The directories among the arguments, by their real paths.
directories() {
	for word; do
		if [ -d "$word" ] && [ ! -L "$word" ]; then (CDPATH='' cd -P -- "$word" && pwd); fi
	done
}

has() { case $options in *" $1 "*) ;; *) return 1 ;; esac; }
has_letter() { case $letters in *[$1]*) ;; *) return 1 ;; esac; }

# As git does, it takes the name of a branch that only a remote has.
revision_of() {
	case $1 in
	-) git rev-parse -q --verify '@{-1}' ;;
	*..*) git rev-parse "$1" -- >/dev/null && echo "$1" ;;
	*) git rev-parse -q --verify "$1^{commit}" ||
		git for-each-ref --count=1 --format='%(objectname)' "refs/remotes/*/$1" ;;
	esac
}

# Sorts the arguments into $options, $letters, $revisions, $base and $paths.
parse() {
	options=' ' letters='' revisions='' base='' paths='' is_past_revisions=false
	while [ $# -gt 0 ]; do
		case $is_past_revisions/$command/$1 in
		false/*/--) is_past_revisions=true ;;
		false/*/--onto=* | false/*/--source=*) base=${1#*=} ;;
		false/*/--onto | false/*/--source | false/restore/-s) base=${2-} && shift ;;
		false/checkout/-[bB] | false/checkout/-q[bB] | false/switch/-[cC] | false/switch/-q[cC]) shift ;;
		false/merge/-[msX] | false/stash/-m | false/rebase/-[xsX] | false/rebase/--exec) shift ;;
		false/*/--*) options="$options$1 " ;;
		false/*/-?*) letters=$letters${1#-} ;;
		true/* | */restore/* | */clean/* | */rm/* | */worktree/*) paths=$paths$1$newline ;;
		*)
			found=$(revision_of "$1")
			if [ "$found" ]; then revisions=$revisions$found$newline; else paths=$paths$1$newline; fi
			;;
		esac
		[ $# = 0 ] || shift
	done
}

differing() { git -c core.quotePath=false diff --name-only --no-renames --no-relative "$@"; }
changed_by() { git -c core.quotePath=false log --format= --name-only --no-renames "$@"; }

# The command's own account of what it would do. The last option overrides an earlier -q.
dry_run() {
	is_placed=false
	for word; do
		if [ "$word" = -- ] && ! $is_placed; then set -- "$@" --no-quiet && is_placed=true; fi
		set -- "$@" "$word"
		shift
	done
	$is_placed || set -- "$@" --no-quiet
	git -c core.quotePath=false "$command" --dry-run "$@"
}

# Each of these prints the paths that its command would write or remove, from the top of the tree.

changes_checkout() {
	if [ "$paths" ]; then
		differing --diff-filter=a $revisions -- $paths
	elif has_letter f || has --force || has --discard-changes; then
		differing ${revisions:-HEAD}
	elif [ "$revisions" ]; then
		differing HEAD $revisions
	fi
}

changes_restore() {
	if has_letter W || has --worktree || ! { has_letter S || has --staged; }; then
		differing $base -- $paths
	fi
}

changes_reset() {
	if has --hard; then
		differing ${revisions:-HEAD}
	elif has --merge || has --keep; then
		differing HEAD ${revisions:-HEAD}
	fi
}

# What the other side has changed, unless this side has the same.
changes_merge() {
	for other in ${revisions:-'@{upstream}'}; do
		{ differing "HEAD...$other" && differing HEAD "$other"; } | sort | uniq -d
	done
}

changes_rebase() {
	set -- ${revisions:-'@{upstream}'}
	differing HEAD "${2-HEAD}"
	if [ "$base" ] || has_letter i || ! git merge-base --is-ancestor "$1" "${2-HEAD}"; then
		differing HEAD "${base:-$1}"
		changed_by "$1..${2-HEAD}"
	fi
}

changes_stash() {
	case ${1-push} in
	pop | apply)
		case ${2-} in [0-9] | [0-9][0-9]) revisions="stash@{$2}" ;; esac
		set -- ${revisions:-stash}
		differing "$1^" "$1"
		git ls-tree -r --full-tree --name-only "$1^3"
		;;
	push | save | -*)
		paths=${paths#push"$newline"}
		[ "${1-}" != save ] || paths=
		differing HEAD -- $paths
		if has_letter a || has --all; then
			git ls-files --full-name --others -- ${paths:-:/}
		elif has_letter u || has --include-untracked; then
			git ls-files --full-name --others --exclude-standard -- ${paths:-:/}
		fi
		;;
	esac
}

changes() {
	case $command in
	checkout | switch) changes_checkout ;;
	restore | reset | merge | rebase | stash) "changes_$command" "$@" ;;
	cherry-pick | revert) [ -z "$revisions" ] || changed_by --no-walk $revisions ;;
	am | apply) [ -z "$paths" ] || git apply --numstat $paths | cut -f 3 ;;
	rm) has_letter n || dry_run "$@" | sed "s/^rm '//; s/'\$//" ;;
	esac
}

check_git() {
	while case $1 in -*) ;; *) false ;; esac do
		case $1 in
		-C) CDPATH='' cd -P -- "${2:-.}" && shift || return ;;
		-c) shift ;;
		--git-dir* | --work-tree*) return ;;
		esac
		shift
	done
	command=$1 program="git $1"
	shift
	parse "$@"
	for option in --abort --continue --skip --quit --dry-run --check --cached --stat --numstat; do
		! has $option || return
	done
	case $command in
	worktree) [ "${1-}" != remove ] || directories "$@" | refuse_any '' ;;
	clean) has_letter ni || dry_run "$@" | sed -n 's/^Would remove //p' | refuse_any "$(pwd -P)/" ;;
	*) top=$(git rev-parse --show-toplevel) && changes "$@" | refuse_any "$top/" ;;
	esac
}

check() (
	exec 3>&2 2>/dev/null </dev/null
	IFS=$newline program=$1
	set -f
	export LC_ALL=C PADDOCK_PREFLIGHT=1 GIT_OPTIONAL_LOCKS=0
	shift
	if [ "$program" = rm ]; then directories "$@" | refuse_any ''; else check_git "$@"; fi
)

if [ "$1" != --run ]; then
	check "$@"
	exit
fi
static_git=${2%git}./git mounted=$mounted$viewed
shift 2
(git() { "$static_git" "$@"; } && check git "$@")
[ $? != $REFUSED ] || exit 1
exec "$static_git" "$@"
