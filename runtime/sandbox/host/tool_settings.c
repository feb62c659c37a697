#include "sandbox/host/tool_settings.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "deny/masks/stand_in.h"
#include "deny/match/rules.h"
#include "sandbox/host/system_files.h"
#include "sandbox/location.h"
#include "sandbox/policy/rules.h"
#include "sandbox/secrets/redact.h"
#include "spec/git_syntax.h"

#define FILE_SIZE_MAX ((size_t)1 << 20)
#define INCLUDED_FILES_MAX 256

struct tool_file {
	const char *name; /* below the home directory */
	enum settings_format format;
	const char *variable, *below; /* another place: `below` in what the variable names */
};

/* clang-format off */
static const struct tool_file tool_files[] = {
	{ ".gitconfig",                 SETTINGS_GIT,     "GIT_CONFIG_GLOBAL", "" },
	{ ".config/git/config",         SETTINGS_GIT,     "XDG_CONFIG_HOME", "git/config" },
	{ ".npmrc",                     SETTINGS_NPM,     "npm_config_userconfig", "" },
	{ NULL,                         SETTINGS_NPM,     "NPM_CONFIG_USERCONFIG", "" },
	{ ".config/pnpm/rc",            SETTINGS_NPM,     "XDG_CONFIG_HOME", "pnpm/rc" },
	{ ".yarnrc",                    SETTINGS_FLAT },
	{ ".yarnrc.yml",                SETTINGS_NESTED },
	{ ".bunfig.toml",               SETTINGS_NESTED,  "XDG_CONFIG_HOME", ".bunfig.toml" },
	{ ".m2/settings.xml",           SETTINGS_XML },
	{ ".gradle/gradle.properties",  SETTINGS_GRADLE,  "GRADLE_USER_HOME", "gradle.properties" },
	{ ".terraformrc",               SETTINGS_NESTED,  "TF_CLI_CONFIG_FILE", "" },
	{ ".config/pip/pip.conf",       SETTINGS_NESTED,  "XDG_CONFIG_HOME", "pip/pip.conf" },
	{ ".pip/pip.conf",              SETTINGS_NESTED,  "PIP_CONFIG_FILE", "" },
	{ ".config/uv/uv.toml",         SETTINGS_NESTED,  "XDG_CONFIG_HOME", "uv/uv.toml" },
	{ ".condarc",                   SETTINGS_NESTED,  "CONDARC", "" },
	{ ".bundle/config",             SETTINGS_BUNDLER, "BUNDLE_USER_CONFIG", "" },
	{ ".nuget/NuGet/NuGet.Config",  SETTINGS_XML },
	{ ".config/NuGet/NuGet.Config", SETTINGS_XML,     "XDG_CONFIG_HOME", "NuGet/NuGet.Config" },
};
/* clang-format on */

struct guard {
	struct arena *arena;
	struct agent_policy *agent;
	const char *home;
	const region_list *regions; /* of a sandbox on the host, */
	struct layout *layout;	    /* or else of a container */
	rule_list denied;
	string_list included; /* by git's settings */
};

/* One file, under the name that its tool knows. */
struct settings {
	const char *path;
	enum settings_format format;
	bool is_included;
	struct location found;
	struct bytes text;
};

static const char *to_host(struct arena *arena, const void *guard, const char *path)
{
	const struct guard *self = guard;

	return self->layout ? layout_host_path(arena, self->layout, path) : path;
}

/* Whether a command may make or change the file as its own. */
static bool is_commands(const struct guard *self, const char *path)
{
	if (path_below(path, self->agent->workspace))
		return true;
	if (self->layout)
		return site_source_of(&self->layout->sites, path)->writable;
	const struct region *region = tree_find(self->regions, path);
	return region->writable && region->kind != REGION_CACHE;
}

/* It could lead to any file, and a bundle holds its copies whether or not they may be shown. */
static bool has_planted_link(const struct guard *self, const struct location *found)
{
	list_each(link, &found->links)
		if (is_commands(self, *link))
			return true;
	return false;
}

static bool is_lifted(const struct guard *self, const struct settings *file)
{
	list_each(lift, &self->agent->lifts)
		if (text_equal(lift->path, file->found.path) || text_equal(lift->path, file->path))
			return true;
	return false;
}

static int read_at(const struct guard *self, const char *path, struct bytes *text)
{
	const char *on_host = to_host(self->arena, self, path);

	return on_host ? location_read(self->arena, on_host, FILE_SIZE_MAX, text) : -ENOENT;
}

/* Most are absent, and the rest seldom lie behind a link: either takes one call to tell. */
static int read_settings(const struct guard *self, struct settings *file)
{
	int r = read_at(self, file->path, &file->text);

	file->found = (struct location){ file->path, r < 0 ? 0 : S_IFREG };
	if (r >= 0 || r == -ENOENT)
		return r;
	file->found = location_find_in(self->arena, file->path, to_host, self);
	return read_at(self, file->found.path, &file->text);
}

/* With `copy`, that is what the mask holds. */
static void deny(struct guard *self, const char *path, const struct supplied_file *copy)
{
	rules_add_default(self->arena, &self->denied, path);
	if (copy)
		list_push(self->arena, &self->agent->files,
			  { path, copy->content, true, copy->is_whole, copy->original });
}

/* A link that leads into the system's directories is masked itself, so both names get the copy. */
static void deny_by_both_names(struct guard *self, const struct settings *file,
			       const struct supplied_file *copy)
{
	struct arena *arena = self->arena;

	deny(self, file->found.path, copy);
	if (!file->found.links.count)
		return;
	const char *parent =
		location_find_in(arena, path_parent(arena, file->path), to_host, self).path;
	const char *link = path_join(arena, parent, path_name(file->path));
	if (!text_equal(link, file->found.path))
		deny(self, link, copy);
}

/* Tokens are often kept apart from the settings that are shared, in a file that those include. */
static void note_includes(struct guard *self, const struct settings *file)
{
	pair_list entries = { 0 };

	git_config_parse(self->arena, file->text, &entries);
	list_each(entry, &entries) {
		const char *path = location_expand(self->arena, entry->value, self->home);
		if (!text_after(entry->key, "include") || !path || !*path ||
		    !text_equal(strrchr(entry->key, '.'), ".path"))
			continue;
		path = path_clean(
			self->arena,
			path_from(self->arena, path_parent(self->arena, file->path), path));
		if (self->included.count < INCLUDED_FILES_MAX &&
		    !string_list_has(&self->included, path))
			list_push(self->arena, &self->included, path);
	}
}

static void guard_present(struct guard *self, const struct settings *file, bool is_read)
{
	struct supplied_file copy = { .original = file->found.path };
	enum redaction result =
		is_read ? redact(self->arena, file->format, file->text, &copy.content)
			: REDACTION_IMPOSSIBLE;
	bool is_planted = has_planted_link(self, &file->found);
	bool is_own = is_planted || is_commands(self, file->found.path);
	bool has_copy = result != REDACTION_IMPOSSIBLE && !is_planted;

	copy.is_whole = result == REDACTION_NEEDLESS;
	if (has_copy && file->format == SETTINGS_GIT && !(is_own && file->is_included))
		note_includes(self, file);
	if (!copy.is_whole || !is_own)
		deny_by_both_names(self, file, has_copy ? &copy : NULL);
}

static void guard_absent(struct guard *self, const struct settings *file)
{
	static char nothing[1];
	const struct supplied_file empty = { .content.data = nothing };

	/* `npm login` makes one with a token, so it is denied wherever it would be. */
	if (is_commands(self, file->found.path) && file->format != SETTINGS_NPM)
		return;
	/* Git gives up at an included file that it may not read. */
	deny(self, file->found.path, file->is_included ? &empty : NULL);
}

static void guard_file(struct guard *self, struct settings file)
{
	int r = read_settings(self, &file);

	if (is_lifted(self, &file) || tree_is_kernels(file.found.path))
		return;
	if (file.found.type == S_IFREG)
		guard_present(self, &file, r >= 0);
	else if (!file.found.type)
		guard_absent(self, &file);
}

static void guard_repository(struct guard *self, const char *config)
{
	struct settings file = { config, SETTINGS_GIT };
	struct supplied_file copy = { 0 };

	if (read_settings(self, &file) < 0 || is_lifted(self, &file) ||
	    redact(self->arena, SETTINGS_GIT, file.text, &copy.content) != REDACTION_DONE)
		return;
	deny(self, file.found.path, has_planted_link(self, &file.found) ? NULL : &copy);
}

static void add_rules(const struct guard *self)
{
	rules_add_set(self->arena, self->agent,
		      (struct rule_set){ ACCESS_DENIED, true, .paths = self->denied,
					 .allows_copies = true });
}

static void guard_moved(struct guard *self, const struct tool_file *file, const char *moved,
			const char *usual)
{
	if (moved && *moved == '/' &&
	    !text_equal(moved = path_join(self->arena, moved, file->below), usual))
		guard_file(self, (struct settings){ moved, file->format });
}

/* The command's variables in `env` may move a file, and so may the caller's own, if they differ. */
static void guard_home(struct guard *self, const string_list *env, bool is_callers)
{
	struct arena *arena = self->arena;

	for (const struct tool_file *file = tool_files; file < tool_files + ARRAY_SIZE(tool_files);
	     file++) {
		const char *usual = file->name ? path_join(arena, self->home, file->name) : "";
		const char *moved = file->variable ? env_lookup(env, file->variable) : NULL;
		const char *callers = file->variable && is_callers ? getenv(file->variable) : NULL;

		if (*usual)
			guard_file(self, (struct settings){ usual, file->format });
		guard_moved(self, file, moved, usual);
		if (callers && !text_equal(callers, moved ?: ""))
			guard_moved(self, file, callers, usual);
	}
	for (size_t i = 0; i < self->included.count; i++)
		guard_file(self, (struct settings){ self->included.items[i], SETTINGS_GIT, true });
}

void tool_settings_guard_host(struct arena *arena, const char *home, struct sandbox *sandbox)
{
	struct guard self = { arena, &sandbox->config.agent, home, &sandbox->regions };
	bool is_callers = sandbox->home && text_equal(home, sandbox->home);

	guard_home(&self, is_callers ? &sandbox->config.process->env : &(string_list){ 0 },
		   is_callers);
	add_rules(&self);
}

static void guard_repositories(struct guard self, const string_list *configs)
{
	list_each(config, configs)
		guard_repository(&self, *config);
	add_rules(&self);
}

void tool_settings_guard_repositories(struct arena *arena, const string_list *configs,
				      struct sandbox *sandbox)
{
	guard_repositories(
		(struct guard){ arena, &sandbox->config.agent, .regions = &sandbox->regions },
		configs);
}

void tool_settings_guard_nested(struct arena *arena, const string_list *configs,
				const struct deny_plan *plan, struct agent_policy *agent)
{
	guard_repositories(
		(struct guard){ arena, agent, .layout = (struct layout *)&plan->rules->layout },
		configs);
}

/* Docker leaves HOME for the runtime to set, from the image's accounts. */
static const char *find_home(struct guard *self, const struct process_spec *process)
{
	const char *home = env_lookup(&process->env, "HOME");
	struct rule_set stores = { ACCESS_DENIED, true };
	struct settings passwd = { "/etc/passwd" };

	if (home && *home == '/')
		return home;
	if (read_settings(self, &passwd) < 0 ||
	    !(home = system_files_find_home(self->arena, passwd.text, process->user.uid)))
		return NULL;
	rules_deny_home(self->arena, home, &stores.paths);
	rules_add_set(self->arena, self->agent, stores);
	return home;
}

int tool_settings_guard_container(struct arena *arena, struct config *config)
{
	struct layout layout = { .sites.arena = arena };
	struct guard self = { arena, &config->agent, .layout = &layout };

	TRY(layout_build(&layout, config));
	const char *home = find_home(&self, config->process);
	if (home) {
		self.home = location_find_in(arena, home, to_host, &self).path;
		guard_home(&self, &config->process->env, false);
	}
	guard_repository(&self, path_join(arena, config->agent.workspace, ".git/config"));
	add_rules(&self);
	return 0;
}

static bool is_in_group(const struct deny_plan *plan, const char *path)
{
	list_each(mount, &plan->mounts)
		if ((mount->mechanism == DENY_VIEW || mount->mechanism == DENY_OVERLAY) &&
		    path_below(path, mount->path))
			return true;
	return false;
}

void tool_settings_carry(struct arena *arena, struct deny_plan *plan)
{
	list_each(file, &plan->config->agent.files) {
		if (stand_in_copy(plan, file->path) != file || !is_in_group(plan, file->path))
			continue;
		struct deny_match *match = arena_new(arena, struct deny_match);
		*match = (struct deny_match){ file->path, .verdict = deny_judge(
								  plan->rules, file->path, false) };
		list_push(arena, &plan->mounts,
			  { DENY_MASK, file->path, deny_host_path(arena, plan, file->path), match,
			    1 });
	}
}
