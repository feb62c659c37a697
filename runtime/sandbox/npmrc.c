#include "sandbox/npmrc.h"

#include "base/path.h"
#include "base/text.h"
#include "sandbox/environment.h"
#include "sandbox/location.h"
#include "sandbox/sandbox.h"

#define NPMRC_SIZE_MAX ((size_t)1 << 20)
#define SETTINGS_PATH SUPPLIED_DIRECTORY "/npmrc"

/* A comment may be an old token, and a line that starts with "//" is one registry's login. */
static bool is_setting(struct arena *arena, const char *line)
{
	const char *name = line + strspn(line, " \t"), *value = strchr(name, '=');

	return value && !strchr("#;/_", *name) &&
	       !environment_is_secret(
		       arena_printf(arena, "npm_%.*s%s", (int)strcspn(name, " \t=["), name, value));
}

/* The user's own word on the file comes first, whichever way it goes. */
static bool is_named_by_user(const struct config *config, const char *path, const char *target)
{
	list_each(lift, &config->agent.lifts)
		if (text_equal(lift->path, path))
			return true;
	list_each(set, &config->agent.rule_sets)
		list_each(rule, &set->paths)
			if (!set->built_in && set->access == ACCESS_DENIED &&
			    (path_below(path, rule->text) || path_below(target, rule->text)))
				return true;
	return env_lookup(&config->process->env, "npm_config_userconfig") ||
	       env_lookup(&config->process->env, "NPM_CONFIG_USERCONFIG");
}

void npmrc_keep_settings(struct arena *arena, const char *home, struct config *config)
{
	const char *path = path_join(arena, home, ".npmrc");
	const struct location found = location_find(arena, path);
	string_list settings = { 0 };
	struct bytes text;

	/* A link through the workspace could lead to any denied file. */
	list_each(link, &found.links)
		if (path_below(*link, config->agent.workspace))
			return;
	if (found.type != S_IFREG || is_named_by_user(config, path, found.path) ||
	    location_read(arena, found.path, NPMRC_SIZE_MAX, &text) < 0)
		return;
	const string_list lines = text_split(arena, text.data, "\r\n");
	list_each(line, &lines)
		if (is_setting(arena, *line))
			list_push(arena, &settings, *line);
	if (settings.count == lines.count) {
		list_push(arena, &config->agent.lifts, { path });
	} else if (settings.count) {
		char *kept = text_join(arena, &settings, "\n");
		list_push(arena, &config->agent.files, { SETTINGS_PATH, { kept, strlen(kept) } });
		env_set(arena, &config->process->env, "npm_config_userconfig", SETTINGS_PATH);
	}
}
