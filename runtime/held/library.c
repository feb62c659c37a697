#include "held/library.h"

#include "base/text.h"
#include "spec/process.h"

static const unsigned char library[] = {
#include <runtime/held/library.inc>
};

struct bytes held_library(struct arena *arena, const string_list *names)
{
	const struct bytes copy = { .data = arena_copy(arena, library, sizeof(library)),
				    .size = sizeof(library) };
	char *list = memmem(copy.data, copy.size, PRELOAD_NAMES_MARK, sizeof(PRELOAD_NAMES_MARK));

	list_each(name, names) {
		const char *entry = arena_printf(arena, "/%s/", *name);
		if (!strstr(list, entry) && strlen(list) + strlen(entry) <= PRELOAD_NAMES_SIZE)
			memcpy(strchr(list, '\0'), entry + 1, strlen(entry + 1));
	}
	return copy;
}

void held_library_preload(struct arena *arena, string_list *env)
{
	const char *own = env_lookup(env, "LD_PRELOAD");

	if (!own || !*own)
		env_set(arena, env, "LD_PRELOAD", HELD_LIBRARY_PATH);
	else if (!strstr(own, HELD_LIBRARY_PATH))
		env_set(arena, env, "LD_PRELOAD",
			arena_printf(arena, "%s:" HELD_LIBRARY_PATH, own));
}
