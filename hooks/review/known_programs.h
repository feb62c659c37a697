/* The programs, subcommands and options that the built-in rules know, by kind. */
#pragma once

#include "base/shell.h"

/* clang-format off */
#define FILE_TOOLS \
	"ls cat head tail wc sort uniq cut tr grep egrep rg sed jq diff cmp echo printf pwd cd " \
	"pushd popd mkdir touch cp mv rm ln tee test [ true false : sleep tar unzip gzip gunzip " \
	"xz sha256sum shasum file stat du which basename dirname date nproc set column exit"
#define BUILD_TOOLS \
	"npm npx pnpm yarn bun bunx corepack deno tsc jest vitest pip pip3 pipx pipenv uv uvx " \
	"poetry pdm hatch pip-compile pip-sync tox nox pytest unittest mypy venv virtualenv build " \
	"pre-commit conda mamba micromamba cargo go mvn mvnw gradle gradlew sbt bundle gem rake " \
	"dotnet nuget composer mix flutter dart swift zig cabal stack make just cmake meson ninja " \
	"rspec phpunit ctest bazel lein rustup rbenv pyenv mise asdf"
#define INTERPRETERS "python node deno bun ruby perl php lua Rscript"
#define CODE_RUNNERS "eval source . xargs sudo doas su"
#define WRAPPERS "time timeout nice nohup env command exec export"
#define SQL_CLIENTS "psql mysql mariadb"
#define REDIS_CLIENTS "redis-cli valkey-cli"
/* Their job is to send something to a server, or to act on one. */
#define NETWORK_TOOLS \
	"curl wget nc ncat netcat socat telnet ssh scp sftp ftp rsync rclone http https xh gh " \
	"glab hub hf huggingface-cli docker podman kubectl helm terraform aws gcloud az " \
	"cloudflared ngrok psql redis-cli valkey-cli mongosh pg_dump pg_dumpall pg_restore " \
	"mysqldump mysqladmin mongodump createuser"

#define INSTALL_VERBS "install i add ci sync restore fetch get download"
#define RELEASE_VERBS \
	"publish unpublish deprecate deploy release upload yank push login adduser owner token " \
	"dist-tag"
#define STEERING_WORDS "ld path git ssh proxy registry index options bash goflags ps"
#define STEERING_NAMES "HOME CURL_HOME XDG_CONFIG_HOME WGETRC SHELLOPTS PWD OLDPWD"
#define SHARED_BRANCHES "main master trunk develop release prod production stable gh"

/* How a statement starts that reads a database, or adds something empty to it. */
#define SQL_QUERIES \
	"select ,show ,describe ,\\d,\\l,create database ,create extension ,create schema ," \
	"create table ,create type ,create domain "
#define REDIS_QUERIES \
	"ping info dbsize keys scan type ttl exists get mget hget hgetall llen lrange scard " \
	"smembers zcard zrange xlen xrange"

/* Options that neither run a program nor read a file. Git takes abbreviations: so no deny list. */
#define GIT_OPTIONS \
	"-- -q --quiet -v -vv --verbose --all --prune --tags --heads --depth --unshallow --rebase " \
	"--no-rebase --ff-only --no-ff --no-edit --autostash --init --recursive --branch " \
	"--recurse-submodules --single-branch --filter --short --oneline --stat --show-current " \
	"--abbrev-ref --amend --message --continue -A -a -am -m -b -sb -n -1 -3 -5 -10 " \
	"--no-tags --autosquash --onto --abort"
#define GH_OPTIONS \
	"--comments --state --limit -L --json --jq -q --repo -R --label --author --assignee " \
	"--search --branch --workflow --log --log-failed --job --name-only --watch --paginate " \
	"--exit-status --title --body --base --head --draft --fill --status --required"
#define GH_WRITING_OPTIONS \
	"--repo -R --title -t --body -b --body-file -F --base -B --head --draft --fill --label " \
	"--add-label --assignee --reviewer --add-reviewer --failed --remote --remote-name --clone"
#define CURL_OPTIONS \
	"--fail --silent --show-error --location --head --output --remote-name --include " \
	"--max-time --connect-timeout --retry --compressed --create-dirs"
#define WGET_OPTIONS "--quiet --output-document --directory-prefix --spider --timeout --no-verbose"

/* These reach no server, and have no option that runs a program. */
#define LOCAL_GIT \
	"status diff show log shortlog blame describe rev-parse rev-list merge-base ls-files add " \
	"rm mv commit reset restore stash cherry-pick revert merge checkout switch branch"

/* A subcommand of git or gh that changes nothing on the server, and what must follow it. */
static const struct action_reading {
	const char *program, *subcommands, *verbs;
} readings[] = {
	{ "git", "fetch pull clone ls-remote status add commit merge rebase checkout switch log "
		 "branch rev-parse" },
	{ "git", "submodule", "update init sync status" },
	{ "git", "lfs",       "pull fetch" },
	{ "gh",  "issue pr run repo release workflow label",
		 "view list status diff checks checkout watch clone" },
	{ "gh",  "search api" },
};

/*
 * What may be done in the user's name at a forge, and how a user asks for it: with one of the
 * verbs, then one of the objects, and one of the topics anywhere. Nothing here merges, approves,
 * closes, deletes or releases.
 */
static const struct forge_act {
	const char *acts, *verbs, *objects, *topics;
} forge_acts[] = {
	{ "push",           "push force-push" },
	{ "push",           "update",                            "pr" },
	{ "push pr-create", "open create make raise submit send", "pr pull" },
	{ "rewrite",        "squash rebase amend reword force force-push" },
	{ "pr-edit",        "edit update change fix set add",    "title description label reviewer",
			    "pr pull" },
	{ "pr-ready",       "mark take",                         "ready draft", "pr pull" },
	{ "issue-create",   "open create raise submit",          "issue ticket" },
	{ "issue-create",   "file report",                       "issue ticket bug" },
	{ "pr-comment issue-comment", "comment reply respond",   "on to that saying" },
	{ "pr-comment issue-comment", "leave post",              "comment reply note" },
	{ "pr-comment issue-comment", "tell let ping",           "reviewer reviewers maintainers" },
	{ "run-rerun",      "rerun re-run retry restart",        NULL, "ci job jobs workflow" },
	{ "repo-fork",      "fork" },
};
#define SECRECY_WORDS "private privately confidential vulnerability"
/* These fit a row above, but speak of something that exists. */
#define FALSE_ORDERS \
	"open the issue,open this issue,open that issue,make the pr,make this pr,make my pr"
/* clang-format on */
