#include "sandbox/tool_settings.h"

#include "base/path.h"
#include "base/text.h"
#include "sandbox/location.h"
#include "sandbox/redact.h"
#include "sandbox/rules.h"
#include "sandbox/sandbox.h"

#define FILE_SIZE_MAX ((size_t)1 << 20)

struct tool_file {
	const char *name; /* below the home directory */
	enum settings_format format;
	const char *variable, *below; /* another place: `below` in what the variable names */
	/* The file is among the credential stores, and this variable leads its tool to the copy. */
	const char *pointer;
};

/* clang-format off */
static const struct tool_file tool_files[] = {
	{ ".npmrc",                     SETTINGS_NPM,     .pointer = "npm_config_userconfig" },
	{ NULL,                         SETTINGS_NPM,     "npm_config_userconfig", "" },
	{ NULL,                         SETTINGS_NPM,     "NPM_CONFIG_USERCONFIG", "" },
	{ ".config/pnpm/rc",            SETTINGS_NPM,     "XDG_CONFIG_HOME", "pnpm/rc" },
	{ ".yarnrc",                    SETTINGS_FLAT },
	{ ".yarnrc.yml",                SETTINGS_NESTED },
	{ ".bunfig.toml",               SETTINGS_NESTED,  "XDG_CONFIG_HOME", ".bunfig.toml" },
	{ ".m2/settings.xml",           SETTINGS_XML },
	{ ".gradle/gradle.properties",  SETTINGS_FLAT,    "GRADLE_USER_HOME", "gradle.properties" },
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
	struct sandbox *sandbox;
	rule_list *denied;
};

bool tool_settings_is_copy(const struct agent_policy *agent, const char *path)
{
	list_each(file, &agent->files)
		if (file->is_redacted && text_equal(file->path, path))
			return true;
	return false;
}

/* The user's own word on the file comes first, whichever way it goes. */
static bool is_named_by_user(const struct agent_policy *agent, const char *path, const char *target)
{
	list_each(lift, &agent->lifts)
		if (text_equal(lift->path, target))
			return true;
	list_each(set, &agent->rule_sets)
		list_each(rule, &set->paths)
			if (!set->built_in && set->access == ACCESS_DENIED &&
			    (path_below(path, rule->text) || path_below(target, rule->text)))
				return true;
	return false;
}

/* A link through the workspace could lead to any denied file. */
static bool has_planted_link(const struct guard *self, const struct location *found)
{
	list_each(link, &found->links)
		if (path_below(*link, self->sandbox->config.agent.workspace))
			return true;
	return false;
}

static void point_at_copy(const struct guard *self, const struct tool_file *file, struct bytes copy)
{
	struct config *config = &self->sandbox->config;
	const char *path = arena_printf(self->arena, SUPPLIED_DIRECTORY "/%s", file->name + 1);

	list_each(entry, &config->process->env)
		if (strncasecmp(*entry, file->pointer, strlen(file->pointer)) == 0)
			return;
	list_push(self->arena, &config->agent.files, { path, copy });
	env_set(self->arena, &config->process->env, file->pointer, path);
}

/* Where a command can write, it could move the original from under a copy, or commit the copy. */
static void cover(const struct guard *self, const struct location *found, const struct bytes *copy)
{
	struct agent_policy *agent = &self->sandbox->config.agent;
	const struct region *region = tree_find(&self->sandbox->regions, found->path);

	if (region->kind == REGION_EMPTY || region->kind == REGION_LASTING ||
	    tree_is_kernels(found->path) || tool_settings_is_copy(agent, found->path))
		return;
	if (!copy || has_planted_link(self, found) || path_below(found->path, agent->workspace) ||
	    (region->kind == REGION_HOST && region->writable))
		rules_add_default(self->arena, self->denied, found->path);
	else
		list_push(self->arena, &agent->files, { found->path, *copy, true });
}

static void guard_file(const struct guard *self, const struct tool_file *file, const char *path)
{
	struct agent_policy *agent = &self->sandbox->config.agent;
	struct location found = { path, S_IFREG };
	struct bytes text, copy;

	int r = location_read(self->arena, path, FILE_SIZE_MAX, &text);
	if (r == -ENOENT)
		return;
	if (r < 0) {
		found = location_find(self->arena, path);
		r = location_read(self->arena, found.path, FILE_SIZE_MAX, &text);
	}
	if (found.type != S_IFREG || is_named_by_user(agent, path, found.path))
		return;
	enum redaction result =
		r < 0 ? REDACTION_IMPOSSIBLE : redact(self->arena, file->format, text, &copy);
	if (!file->pointer) {
		if (result != REDACTION_NEEDLESS)
			cover(self, &found, result == REDACTION_DONE ? &copy : NULL);
	} else if (!has_planted_link(self, &found)) {
		if (result == REDACTION_NEEDLESS)
			list_push(self->arena, &agent->lifts, { path });
		else if (result == REDACTION_DONE && copy.size)
			point_at_copy(self, file, copy);
	}
}

void tool_settings_guard(struct arena *arena, const char *home, struct sandbox *sandbox,
			 rule_list *denied)
{
	const struct guard self = { arena, sandbox, denied };
	bool is_callers = sandbox->home && text_equal(home, sandbox->home);

	for (size_t i = 0; i < ARRAY_SIZE(tool_files); i++) {
		const struct tool_file *file = &tool_files[i];
		const char *usual = file->name ? path_join(arena, home, file->name) : "";
		const char *moved = is_callers && file->variable ? getenv(file->variable) : NULL;

		if (*usual && (is_callers || !file->pointer))
			guard_file(&self, file, usual);
		if (moved && *moved == '/' &&
		    !text_equal(moved = path_join(arena, moved, file->below), usual))
			guard_file(&self, file, moved);
	}
}

static bool hides(const struct deny_mount *mount, const char *path)
{
	list_each(carried, &mount->carried)
		if (path_below(path, *carried))
			return false;
	return (mount->mechanism == DENY_VIEW || mount->mechanism == DENY_OVERLAY) &&
	       path_below(path, mount->path);
}

void tool_settings_carry(struct arena *arena, struct deny_plan *plan)
{
	list_each(file, &plan->config->agent.files) {
		if (!file->is_redacted ||
		    deny_judge(plan->rules, file->path, false).access == ACCESS_DENIED)
			continue;
		list_each(mount, &plan->mounts)
			if (hides(mount, file->path))
				list_push(arena, &mount->carried, file->path);
	}
}
