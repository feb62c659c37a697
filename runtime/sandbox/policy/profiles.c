#include "sandbox/policy/profiles.h"

#include "base/error.h"
#include "base/text.h"
#include "spec/value.h"

static const struct pair profiles[] = {
#include "sandbox/policy/profiles.inc"
};

int profile_find(struct arena *arena, const char *name, struct bytes *text)
{
	string_list names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++) {
		if (text_equal(profiles[i].key, name)) {
			text->data = arena_strdup(arena, profiles[i].value);
			text->size = strlen(text->data);
			return 0;
		}
		list_push(arena, &names, profiles[i].key);
	}
	return fail(ENOENT,
		    "there is no profile \"%s\"; to fix: choose one of %s, or name a file with "
		    "--policy",
		    name, text_join(arena, &names, ", "));
}
