#include "sandbox/host/logins.h"

#include <unistd.h>

#include "base/inputs.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/policy/rules.h"
#include "tree/location.h"

/* clang-format off */
/* A program's source has such names too, so only the endings of data count. */
static const char *const login_names[] = {
	"credentials", "*[-_.]credentials", "creds", "*[-_.]creds", "auth", "token", "tokens",
	"*[-_.]token", "*[-_.]tokens", "secret", "secrets", "*[-_.]secret", "api[-_]key", "apikey",
};
static const char *const data_endings[] = { "", ".json", ".y*ml", ".toml", ".txt" };
/* clang-format on */

static void deny_in(struct arena *arena, const char *base, const char *tools,
		    struct agent_policy *agent)
{
	const struct location found = location_find(arena, base);
	struct outside_set set = { .base = found.path, .denies = true };

	if (found.type != S_IFDIR || faccessat(AT_FDCWD, base, R_OK, AT_EACCESS) < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(login_names); i++)
		for (size_t j = 0; j < ARRAY_SIZE(data_endings); j++)
			rules_add_default(arena, &set.patterns,
					  arena_printf(arena, "/%s/%s%s", tools, login_names[i],
						       data_endings[j]));
	rules_add_default(arena, &set.patterns, arena_printf(arena, "/%s/.env", tools));
	rules_add_default(arena, &set.patterns, arena_printf(arena, "!/%s/*/", tools));
	const char *workspace = path_below(agent->workspace, found.path);
	if (workspace && *workspace)
		rules_add_default(arena, &set.patterns,
				  arena_printf(arena, "!/%s/**", rules_as_glob(arena, workspace)));
	list_push(arena, &agent->outside_sets, set);
}

/* As for the known stores, both places count: some programs do not follow the variable. */
static void deny_in_xdg(struct arena *arena, const char *usual, const char *variable,
			struct agent_policy *agent)
{
	const char *moved = input_variable(variable);

	deny_in(arena, usual, "*", agent);
	if (moved && *moved == '/' && !text_equal(path_clean(arena, moved), usual))
		deny_in(arena, moved, "*", agent);
}

void logins_deny(struct arena *arena, const char *home, struct agent_policy *agent)
{
	deny_in(arena, home, ".*", agent);
	deny_in_xdg(arena, path_join(arena, home, ".config"), "XDG_CONFIG_HOME", agent);
	deny_in_xdg(arena, path_join(arena, home, ".local/share"), "XDG_DATA_HOME", agent);
}
