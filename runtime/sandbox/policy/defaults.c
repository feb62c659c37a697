/* What every sandbox denies and protects unless the user names it. docs/policy.md lists them. */
#include "base/glob.h"
#include "base/inputs.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/policy/rules.h"
#include "spec/process.h"
#include "tree/location.h"

/* clang-format off */
static const char *const denied_patterns[] = {
	".env", ".env.*",
	".env~", "\\#.env*#", "..env.*", ".env copy*", /* editors' and file managers' copies */
	"!.env/", "!.env.*/", /* a virtualenv */
	"!.env*.example", "!.env*.sample", "!.env*.template",
	NULL,
};

static const char *const protected_patterns[] = {
	".git", "!.git/", /* the pointer file of a worktree or a submodule */
	"**/.git/hooks", "**/.git/config", "**/.git/config.worktree", "**/.git/commondir",
	"**/.git/**/modules", "!**/.git/**/modules/", /* links */
	"**/.git/worktrees", "!**/.git/worktrees/",
	"**/.git/**/modules/**/hooks", "**/.git/**/modules/**/config",
	"**/.git/**/config.worktree", "**/.git/**/commondir", "**/.git/**/worktrees/*/gitdir",
	"**/.git/**/worktrees/*/config", "**/.git/**/worktrees/*/hooks", /* without a commondir */
	"!**/.git/**/refs/heads/**", "!**/.git/**/refs/remotes/**", "!**/.git/**/refs/tags/**",
	"/HEAD", "!/HEAD/", /* with it, git may take the workspace itself for a git directory */
	"**/.hg/hgrc", "**/.hg/hgrc-not-shared", "**/.sl/config", "**/.jj/repo/config.toml",
	NULL,
};

/*
 * The one list of settings that editors, agents and shells run or obey. They count at the top of
 * each writable directory, and only there: packages and clones bring their own, which nothing opens.
 */
static const char *const protected_names[] = {
	".vscode", ".idea", ".zed", "*.code-workspace", ".envrc", ".husky",
	".devcontainer", ".devcontainer.json", ".pre-commit-config.yaml", "lefthook*.y*ml",
	".lefthook*", "mise.toml", "mise.local.toml", ".mise.toml", ".mise.local.toml",
	".cursor", ".claude", ".codex", ".gemini", ".qwen", ".windsurf", ".continue", ".amazonq",
	".factory", ".augment", ".mcp.json", ".aider.conf.yml", "crush.json", ".crush.json",
	".opencode", "opencode.json", "opencode.jsonc",
	".github/hooks", ".github/copilot", ".github/mcp.json", ".clinerules/hooks",
	".kiro/agents", ".kiro/hooks", ".kiro/settings", ".roo/mcp.json", ".kilocode/mcp.json",
	".amp", ".pi/extensions", ".pi/settings.json", ".junie/mcp", ".trae/mcp.json", ".air/mcp.json",
	".hg/hgrc", ".hg/hgrc-not-shared", ".sl/config", ".jj/repo/config.toml",
	NULL,
};

/* The same for a git directory outside the workspace, without a walk through its objects. */
static const char *const inner_git_patterns[] = {
	"/modules", "!/modules/", "/worktrees", "!/worktrees/",
	"/modules/**/modules", "!/modules/**/modules/",
	"/worktrees/*/**/modules", "!/worktrees/*/**/modules/",
	"/modules/**/hooks", "/modules/**/config", "/modules/**/config.worktree",
	"/modules/**/commondir", "/modules/**/worktrees/*/gitdir",
	"/worktrees/*/modules/**/hooks", "/worktrees/*/modules/**/config",
	"/worktrees/**/config.worktree", "/worktrees/**/commondir", "/worktrees/*/gitdir",
	"/worktrees/*/config", "/worktrees/*/hooks",
	"!/modules/**/refs/heads/**", "!/modules/**/refs/remotes/**", "!/modules/**/refs/tags/**",
	"!/worktrees/**/refs/heads/**", "!/worktrees/**/refs/remotes/**", "!/worktrees/**/refs/tags/**",
	NULL,
};

/* These decide what the next sandbox allows, so naming them lifts nothing. */
static const char *const policy_patterns[] = {
	"/.paddock", "/.cursor/sandbox.json", ".paddockignore", ".cursorignore",
	NULL,
};

/* Settings that run a command as soon as the folder is opened. Each costs a reserved directory. */
static const char *const reserved_directories[] = { ".vscode", ".claude", ".cursor", NULL };

static const char *const home_secrets[] = {
	".ssh", ".gnupg", ".password-store", ".pki", ".netrc", ".git-credentials", ".pgpass",
	".my.cnf", ".aws", ".azure", ".kube", ".oci", ".s3cfg", ".boto", ".vault-token",
	".docker/config.json", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json",
	".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml",
	".m2/settings-security.xml", ".composer/auth.json", ".cache/huggingface/token",
	".cache/huggingface/stored_tokens", ".huggingface/token", ".kaggle", ".databrickscfg",
	".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json",
	".mozilla", ".thunderbird", "snap/firefox", "snap/chromium", ".var/app", ".Xauthority",
	".bash_history", ".zsh_history", ".python_history", ".node_repl_history", ".psql_history",
	".mysql_history", ".sqlite_history", ".rediscli_history", ".local/state/paddock/agents",
	".local/state/paddock/private", ".local/state/nvim",
	/* Agents and editors. */
	".claude/ide", ".claude.json.backup", ".codex/.credentials.json", ".codex/.env",
	".gemini/gemini-credentials.json", ".gemini/mcp-oauth-tokens.json",
	".gemini/mcp-oauth-tokens-v2.json", ".gemini/.env", ".qwen/oauth_creds.json",
	".qwen/mcp-oauth-tokens.json", ".qwen/.env", ".factory/auth.json", ".augment/session.json",
	".cline/data/secrets.json", ".continue/.env", ".pi/agent/auth.json", ".mcp-auth", ".amp/oauth",
	".ollama/id_ed25519", ".vscode/cli/token.json",
	/* Clouds. */
	".fly/config.yml", ".railway/config.json", ".supabase/access-token", ".aliyun", ".civo.json",
	".bluemix/config.json", ".modal.toml", ".sentryclirc", ".cloudflared", ".doppler", ".sfdx",
	".wrangler/config", ".expo/state.json", ".mc/config.json", ".talos/config", ".gsutil",
	/* Databases. */
	".mylogin.cnf", ".pg_service.conf", ".postgresql/postgresql.key", ".dbt/profiles.yml",
	".snowflake", ".snowsql/config", ".mongodb", ".cassandra/cqlshrc", ".cassandra/credentials",
	".influxdbv2/configs", ".duckdb/stored_secrets",
	/* Registries. */
	".gitcookies", ".docker/key.pem", ".docker/contexts/tls", ".dockercfg", ".sbt/.credentials",
	".ivy2/.credentials", ".lein/credentials.clj.gpg", ".hex/hex.config", ".jfrog",
	".conan2/credentials.json", ".pub-cache/credentials.json", ".subversion/auth",
	NULL,
};

static const char *const config_secrets[] = {
	"gcloud", "gh", "hub", "glab-cli", "github-copilot", "git/credentials", "op", "doctl",
	"rclone", "sops", "containers/auth.json", "composer/auth.json", "cursor/auth.json",
	"pypoetry/auth.toml", "helm/registry/config.json", "kaggle", "stripe", "netlify/config.json",
	"configstore/firebase-tools.json", ".wrangler/config",
	"google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "mozilla",
	"Code/User/globalStorage", "Code/User/workspaceStorage", "Code/User/History", "Code/Backups",
	"Cursor/User/globalStorage", "Cursor/User/workspaceStorage", "Cursor/User/History",
	"Cursor/Backups",
	"anthropic/credentials", "goose/secrets.yaml", "io.datasette.llm/keys.json",
	"hcloud", "scw", "linode-cli", "ngrok", "argocd", "openstack", "snowflake", "atlascli",
	"planetscale", "neonctl", "turso", "configstore/snyk.json", "helm/repositories.yaml",
	"dart/pub-credentials.json", "dart/pub-tokens.json",
	NULL,
};

static const char *const data_secrets[] = {
	"keyrings", "kwalletd", "fish/fish_history", "atuin", "uv/credentials", "gem/credentials",
	"com.vercel.cli/auth.json", "opencode/auth.json", "opencode/mcp-auth.json", "amp/secrets.json",
	"amp/accounts", "amp/ide", "crush/crush.json", "amazon-q/data.sqlite3", "kiro-cli/data.sqlite3",
	"python_keyring", "DBeaverData",
	NULL,
};

/* Variables that move a store, and where it then lies below their value. */
static const struct pair moved_secrets[] = {
	{ "AWS_SHARED_CREDENTIALS_FILE", "" }, { "AWS_WEB_IDENTITY_TOKEN_FILE", "" },
	{ "AZURE_CONFIG_DIR", "" }, { "CARGO_HOME", "credentials.toml" },
	{ "CLAUDE_CONFIG_DIR", ".credentials.json" }, { "CLOUDSDK_CONFIG", "" },
	{ "CODEX_HOME", "auth.json" }, { "DOCKER_CONFIG", "config.json" },
	{ "GH_CONFIG_DIR", "hosts.yml" }, { "GNUPGHOME", "" },
	{ "GOOGLE_APPLICATION_CREDENTIALS", "" }, { "HF_HOME", "token" }, { "HISTFILE", "" },
	{ "KUBECONFIG", "" }, { "NETRC", "" }, { "PASSWORD_STORE_DIR", "" }, { "PGPASSFILE", "" },
	{ "REGISTRY_AUTH_FILE", "" }, { "XAUTHORITY", "" },
	{ "HF_HOME", "stored_tokens" }, { "HF_TOKEN_PATH", "" },
	{ "XDG_CACHE_HOME", "huggingface/token" }, { "XDG_CACHE_HOME", "huggingface/stored_tokens" },
	{ "XDG_STATE_HOME", "paddock/agents" },
	{ "ANTHROPIC_CONFIG_DIR", "credentials" }, { "ANTHROPIC_IDENTITY_TOKEN_FILE", "" },
	{ "CLAUDE_CONFIG_DIR", "ide" }, { "CLAUDE_SECURESTORAGE_CONFIG_DIR", ".credentials.json" },
	{ "CODEX_HOME", ".credentials.json" }, { "CODEX_HOME", ".env" },
	{ "CURSOR_CONFIG_DIR", "auth.json" },
	{ "GEMINI_CLI_HOME", ".gemini/oauth_creds.json" }, { "GEMINI_CLI_HOME", ".gemini/.env" },
	{ "GEMINI_CLI_HOME", ".gemini/gemini-credentials.json" },
	{ "GEMINI_CLI_HOME", ".gemini/mcp-oauth-tokens.json" },
	{ "CARGO_HOME", "credentials" }, { "COMPOSER_HOME", "auth.json" },
	{ "DBT_PROFILES_DIR", "profiles.yml" }, { "DATABRICKS_CONFIG_FILE", "" },
	{ "DOCKER_CERT_PATH", "key.pem" }, { "FLY_CONFIG_DIR", "config.yml" }, { "GLAB_CONFIG_DIR", "" },
	{ "HCLOUD_CONFIG", "" }, { "HELM_REGISTRY_CONFIG", "" }, { "HEX_HOME", "hex.config" },
	{ "KAGGLE_CONFIG_DIR", "kaggle.json" }, { "MODAL_CONFIG_PATH", "" }, { "PGSERVICEFILE", "" },
	{ "PULUMI_HOME", "credentials.json" }, { "RCLONE_CONFIG", "" }, { "SNOWFLAKE_HOME", "" },
	{ "SOPS_AGE_KEY_FILE", "" },
};

/* All of an editor's server but its programs and extensions. */
#define EDITOR_SERVER \
	"/* !/bin/ !/extensions/ !/code-* !/cli/ /cli/* !/cli/servers/ /cli/servers/*/* " \
	"!/cli/servers/*/server/"

/* Scripts and instructions, by their kind: the user's settings may name any of them. */
#define SCRIPTS "/*.sh /*.bash /*.py /*.js /*.mjs /*.cjs /*.ts /*.md"

/*
 * Where agents and remote editors keep all that they were ever shown. Codex's shell snapshots hold
 * every variable. Each member after `below` is a list with spaces.
 */
static const struct transcripts {
	const char *directory, *variable, *below; /* its usual place, and what moves it */
	const char *names;
	const char *patterns;
	const char *obeyed; /* patterns that stay protected where the directory is writable */
} transcripts[] = {
	{ .directory = ".claude", .variable = "CLAUDE_CONFIG_DIR",
	  .names = "projects history.jsonl file-history paste-cache session-env debug backups",
	  .obeyed = SCRIPTS " /*-settings.json" },
	{ .directory = ".codex", .variable = "CODEX_HOME",
	  .names = "sessions archived_sessions history.jsonl shell_snapshots log",
	  .patterns = "/*.sqlite*", .obeyed = SCRIPTS " /*.config.toml" },
	{ .directory = ".cursor", .variable = "CURSOR_CONFIG_DIR",
	  .names = "projects chats ai-tracking", .obeyed = SCRIPTS },
	{ .directory = ".config/cursor", .variable = "XDG_CONFIG_HOME", .below = "cursor",
	  .names = "chats prompt_history.json" },
	{ .directory = ".gemini", .variable = "GEMINI_CLI_HOME", .below = ".gemini",
	  .names = "tmp history" },
	{ .directory = ".copilot", .variable = "COPILOT_HOME", .patterns = "/* !/pkg/ !/skills/" },
	{ .directory = ".vscode-server", .variable = "VSCODE_AGENT_FOLDER", .patterns = EDITOR_SERVER },
	{ .directory = ".vscode-server-insiders", .patterns = EDITOR_SERVER },
	{ .directory = ".vscode-remote", .patterns = EDITOR_SERVER },
	{ .directory = ".cursor-server", .patterns = EDITOR_SERVER },
	{ .directory = ".windsurf-server", .patterns = EDITOR_SERVER },
};

static const char *const system_secrets[] = {
	"etc/shadow", "etc/shadow-", "etc/gshadow", "etc/gshadow-", "etc/ssl/private",
	"etc/ssh/ssh_host_rsa_key", "etc/ssh/ssh_host_ecdsa_key", "etc/ssh/ssh_host_ed25519_key",
	"etc/krb5.keytab", "run/secrets", "run/credentials",
	NULL,
};

static const char *const git_settings[] = {
	"hooks", "config", "config.worktree", "commondir", "gitdir",
	NULL,
};

static const char *const home_settings[] = {
	".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases",
	".zshenv", ".zprofile", ".zshrc", ".zlogin", ".xprofile", ".pam_environment", ".gitconfig",
	".config/git", ".config/fish", ".config/systemd", ".config/autostart",
	".config/environment.d", ".local/bin", "bin",
	NULL,
};
/* clang-format on */

void rules_add_default(struct arena *arena, rule_list *rules, const char *path)
{
	list_push(arena, rules, { .text = path, .source = SOURCE_DEFAULTS });
}

static void add_below(struct arena *arena, const char *directory, const char *const *names,
		      rule_list *paths)
{
	for (; *names; names++)
		rules_add_default(arena, paths, path_join(arena, directory, *names));
}

static rule_list patterns_of(struct arena *arena, const char *const *patterns)
{
	rule_list rules = { 0 };

	for (; *patterns; patterns++)
		rules_add_default(arena, &rules, *patterns);
	return rules;
}

static rule_list with_protected_names(struct arena *arena, rule_list rules)
{
	for (const char *const *name = protected_names; *name; name++)
		rules_add_default(arena, &rules, arena_printf(arena, "/%s", *name));
	return rules;
}

bool rules_name_is_protected(struct arena *arena, const char *path)
{
	const char *inside = path_join(arena, path, "entry");

	for (const char *const *name = protected_names; *name; name++)
		if (glob_matches_path(arena_printf(arena, "**/%s/**", *name), inside, false))
			return true;
	return false;
}

/* Some programs follow the variable and some do not, so both places count. */
static void add_below_xdg(struct arena *arena, const char *usual, const char *moved,
			  const char *const *names, rule_list *paths)
{
	add_below(arena, usual, names, paths);
	if (moved && *moved == '/' && !text_equal(path_clean(arena, moved), usual))
		add_below(arena, moved, names, paths);
}

static void add_credential_stores(struct arena *arena, const char *home, const string_list *env,
				  rule_list *paths)
{
	add_below(arena, home, home_secrets, paths);
	add_below_xdg(arena, path_join(arena, home, ".config"), env_lookup(env, "XDG_CONFIG_HOME"),
		      config_secrets, paths);
	add_below_xdg(arena, path_join(arena, home, ".local/share"),
		      env_lookup(env, "XDG_DATA_HOME"), data_secrets, paths);
}

void rules_add_defaults(struct arena *arena, const char *home, const string_list *env,
			struct agent_policy *agent)
{
	rule_list stores = { 0 };

	if (home)
		add_credential_stores(arena, home, env, &stores);
	const struct rule_set sets[] = {
		{ .access = ACCESS_DENIED,
		  .built_in = true,
		  .patterns = patterns_of(arena, denied_patterns),
		  .paths = stores,
		  .spares_files = true },
		{ ACCESS_PROTECTED, true,
		  with_protected_names(arena, patterns_of(arena, protected_patterns)) },
		{ .access = ACCESS_PROTECTED,
		  .patterns = patterns_of(arena, policy_patterns),
		  .can_be_held = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		rules_add_set(arena, agent, sets[i]);
	for (const char *const *name = reserved_directories; *name; name++)
		list_push(arena, &agent->reserved_directories,
			  path_join(arena, agent->workspace, *name));
}

void rules_protect_git(struct arena *arena, const char *git_dir, rule_list *paths)
{
	add_below(arena, git_dir, git_settings, paths);
}

void rules_protect_inner_git(struct arena *arena, const char *git_dir, struct agent_policy *agent)
{
	list_push(arena, &agent->outside_sets, { git_dir, patterns_of(arena, inner_git_patterns) });
}

void rules_protect_directory(struct arena *arena, const char *directory, rule_list *paths,
			     struct agent_policy *agent)
{
	const char *git_dir = text_equal(path_name(directory), ".git")
				      ? directory
				      : path_join(arena, directory, ".git");
	struct outside_set settings = { .base = directory,
					.patterns = with_protected_names(arena, (rule_list){ 0 }) };

	for (const char *const *pattern = policy_patterns; *pattern; pattern++)
		rules_add_default(arena, &settings.patterns, path_join(arena, "/", *pattern));
	if (location_find(arena, directory).type == S_IFDIR)
		list_push(arena, &agent->outside_sets, settings);
	rules_protect_git(arena, git_dir, paths);
	if (location_find(arena, git_dir).type == S_IFDIR)
		rules_protect_inner_git(arena, git_dir, agent);
}

void rules_protect_home(struct arena *arena, const char *home, rule_list *paths)
{
	add_below(arena, home, home_settings, paths);
}

void rules_deny_system(struct arena *arena, rule_list *paths)
{
	add_below(arena, "/", system_secrets, paths);
}

void rules_deny_home(struct arena *arena, const char *home, rule_list *paths)
{
	add_credential_stores(arena, home, &(string_list){ 0 }, paths);
}

void rules_deny_moved(struct arena *arena, const char *workspace, rule_list *paths)
{
	for (size_t i = 0; i < ARRAY_SIZE(moved_secrets); i++) {
		const char *value = input_variable(moved_secrets[i].key);
		const string_list places = text_split(arena, value ? value : "", ":");

		list_each(place, &places) {
			const char *path = path_join(arena, *place, moved_secrets[i].value);
			/* /dev/null is the usual way to switch a store off. */
			if (*path == '/' && !path_below(workspace, path) &&
			    !path_below(path, "/dev"))
				rules_add_default(arena, paths, path);
		}
	}
}

static void add_outside_set(struct arena *arena, struct outside_set set, const char *patterns,
			    struct agent_policy *agent)
{
	const string_list words = text_split(arena, patterns, " ");

	list_each(word, &words)
		rules_add_default(arena, &set.patterns, *word);
	list_push(arena, &agent->outside_sets, set);
}

/* An editor's extension may install a toolchain in its storage, and put that on the PATH. */
static void lift_toolchains(struct arena *arena, const char *server, struct agent_policy *agent)
{
	const string_list entries = text_split(arena, input_variable("PATH") ?: "", ":");

	list_each(entry, &entries) {
		if (**entry != '/' || !path_lies_in(*entry, "globalStorage"))
			continue;
		const char *path = location_find(arena, *entry).path,
			   *below = path_below(path, server);
		if (!below || !glob_matches_path("data/User/globalStorage/*/**", below, false))
			continue;
		if (glob_matches_path("data/User/globalStorage/*/*/**/bin", below, false))
			path = path_parent(arena, path);
		list_push(arena, &agent->exemptions, { .path = path });
	}
}

/* Whoever may write an agent's directory by name, as under its profile, is that agent. */
static void deny_transcripts_in(struct arena *arena, const char *directory,
				const struct transcripts *kind, rule_list *paths,
				struct agent_policy *agent)
{
	/* The planner follows the links of a path itself. */
	const struct location found = kind->patterns || agent->exemptions.count
					      ? location_find(arena, directory)
					      : (struct location){ .path = directory };
	const string_list names = text_split(arena, kind->names ?: "", " ");

	list_each(exemption, &agent->exemptions) {
		if (!text_equal(exemption->path, found.path) ||
		    (!exemption->writable && kind->names))
			continue;
		if (kind->obeyed && found.type == S_IFDIR)
			add_outside_set(arena, (struct outside_set){ .base = found.path },
					kind->obeyed, agent);
		return;
	}
	list_each(name, &names) {
		const char *path = path_join(arena, found.path, *name);
		if (!path_below(agent->workspace, path))
			rules_add_default(arena, paths, path);
	}
	if (!kind->patterns || found.type != S_IFDIR ||
	    (!kind->names && path_below(agent->workspace, found.path)))
		return;
	add_outside_set(arena, (struct outside_set){ .base = found.path, .denies = true },
			kind->patterns, agent);
	lift_toolchains(arena, found.path, agent);
}

void rules_deny_transcripts(struct arena *arena, const char *home, rule_list *paths,
			    struct agent_policy *agent)
{
	for (const struct transcripts *kind = transcripts;
	     kind < transcripts + ARRAY_SIZE(transcripts); kind++) {
		const char *usual = path_join(arena, home, kind->directory);
		const char *moved = kind->variable ? input_variable(kind->variable) : NULL;

		deny_transcripts_in(arena, usual, kind, paths, agent);
		if (moved && *moved == '/' &&
		    !text_equal(moved = path_join(arena, moved, kind->below ?: ""), usual))
			deny_transcripts_in(arena, moved, kind, paths, agent);
	}
}

void rules_deny_env_files(struct arena *arena, const char *directory, unsigned levels,
			  struct agent_policy *agent)
{
	struct outside_set set = { .base = directory, .denies = true };
	const char *workspace = path_below(agent->workspace, directory), *place = "/";

	for (unsigned level = 0; level <= levels; level++) {
		for (const char *const *pattern = denied_patterns; *pattern; pattern++) {
			int sign = **pattern == '!';
			rules_add_default(arena, &set.patterns,
					  arena_printf(arena, "%.*s%s%s", sign, *pattern, place,
						       *pattern + sign));
		}
		place = arena_printf(arena, "%s" PLAIN_DIRECTORY, place);
	}
	/* There, the workspace's own rules need no directory to stay where it is. */
	if (levels && workspace)
		rules_add_default(arena, &set.patterns,
				  arena_printf(arena, "!/%s/**", rules_as_glob(arena, workspace)));
	list_push(arena, &agent->outside_sets, set);
}
