#include "sandbox/host/bindings.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/policy/rules.h"
#include "secrets/sources.h"
#include "tree/location.h"

static bool sandbox_can_change(struct arena *arena, const struct sandbox *sandbox, const char *path)
{
	struct location found = location_find(arena, path);

	list_push(arena, &found.links, found.path);
	list_each(step, &found.links)
		if (tree_is_writable_on_host(&sandbox->regions, *step))
			return true;
	return false;
}

/* The caller's PATH, less the directories in which a command could have left a program. */
static const char *trusted_path(struct arena *arena, const struct sandbox *sandbox)
{
	const string_list directories = text_split(arena, getenv("PATH") ?: "/usr/bin:/bin", ":");
	string_list kept = { 0 };

	list_each(directory, &directories)
		if (**directory == '/' && !sandbox_can_change(arena, sandbox, *directory))
			list_push(arena, &kept, *directory);
	return kept.count ? text_join(arena, &kept, ":") : "/dev/null";
}

/* A command starts in the home directory, so its relative paths are taken from there. */
static int check_command(struct arena *arena, const struct sandbox *sandbox,
			 struct secret_rule *rule)
{
	rule->command = list_copy(arena, &rule->command);
	list_each(word, &rule->command) {
		*word = location_expand(arena, *word, sandbox->home) ?: *word;
		const char *path = path_from(arena, sandbox->home ?: "/", *word);
		bool is_path = **word == '/' || (**word && access(path, F_OK) == 0);
		if (is_path && sandbox_can_change(arena, sandbox, path))
			return fail(EPERM,
				    "secret %s (%s): its command runs on the host, and the sandbox "
				    "can write %s; to fix: move that out of the sandbox's reach",
				    rule->name, rule->source, path);
	}
	return 0;
}

int bindings_make(struct arena *arena, struct sandbox *sandbox)
{
	struct agent_policy *agent = &sandbox->config.agent;
	struct rule_set files = { .access = ACCESS_DENIED };
	string_list env = { 0 };

	if (sandbox->policy.secrets.count == 0)
		return 0;
	secret_rule_list rules = list_copy(arena, &sandbox->policy.secrets);
	list_each(rule, &rules) {
		TRY(check_command(arena, sandbox, rule));
		if (!rule->file)
			continue;
		rule->file =
			path_from(arena, agent->workspace,
				  location_expand(arena, rule->file, sandbox->home) ?: rule->file);
		list_push(arena, &files.paths,
			  { .text = path_clean(arena, rule->file),
			    .source = arena_printf(arena, "the secret %s", rule->name) });
	}
	rules_add_set(arena, agent, files);
	for (char **entry = environ; *entry; entry++)
		list_push(arena, &env, *entry);
	const struct source_places places = { .workspace = agent->workspace,
					      .env = &env,
					      .home = sandbox->home,
					      .dotenv = path_join(arena, agent->workspace, ".env"),
					      .command_path = trusted_path(arena, sandbox) };
	return sources_bind(arena, &rules, &places, &agent->network.secrets);
}
