#include "sandbox/sockets.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/location.h"
#include "sandbox/rules.h"

#define TABLE_SIZE_MAX ((size_t)256 << 20)
#define COLUMNS_BEFORE_PATH 7

string_list sockets_parse(struct arena *arena, const char *table)
{
	const string_list lines = text_split(arena, table, "\n");
	string_list all = { 0 }, distinct = { 0 };

	list_each(line, &lines) {
		const char *rest = *line;
		for (int column = 0; column < COLUMNS_BEFORE_PATH; column++) {
			rest += strcspn(rest, " ");
			rest += strspn(rest, " ");
		}
		if (*rest == '/')
			list_push(arena, &all, rest);
	}
	string_list_sort(&all); /* every accepted connection repeats its listener's path */
	list_each(path, &all)
		if (path == all.items || !text_equal(path[0], path[-1]))
			list_push(arena, &distinct, *path);
	return distinct;
}

static bool is_allowed(const struct agent_policy *agent, const char *path)
{
	list_each(allowed, &agent->sockets)
		if (path_below(path, *allowed))
			return true;
	return false;
}

int sockets_hide(struct arena *arena, struct agent_policy *agent)
{
	struct rule_set set = { .access = ACCESS_DENIED };
	struct bytes table;

	TRY(file_read(arena, AT_FDCWD, "/proc/net/unix", TABLE_SIZE_MAX, &table));
	const string_list paths = sockets_parse(arena, table.data);
	list_each(path, &paths) {
		const struct location found = location_find(arena, *path);
		if (found.type == S_IFSOCK && !is_allowed(agent, found.path))
			list_push(arena, &set.paths, { found.path, SOURCE_HOST_SOCKETS });
	}
	rules_add_set(arena, agent, set);
	return 0;
}
