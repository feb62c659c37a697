/*
 * Any settings file can be redacted, and its copy is text. A token that is added to it never shows,
 * and a file that needs no redacting has no placeholder. The first byte picks the format.
 */
#include "secrets/redact.h"

#include "fuzz.h"

#define TOKEN "ghp_0123456789qrstuvwxyzQRSTUVWXYZ"

static void check(struct arena *arena, const struct redaction_terms *terms, struct bytes text)
{
	struct redacted_settings copy;
	const enum redaction result = redact(arena, terms, text, &copy);

	if (result == REDACTION_IMPOSSIBLE)
		return;
	assert(strlen(copy.content.data) == copy.content.size);
	assert(result == REDACTION_DONE || !copy.names.count);
	assert(!strstr(copy.content.data, "\n" TOKEN));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const struct bytes text = input_of(&arena, data + (size > 0), size - (size > 0));
	struct redaction_terms terms = { .format = size ? *data % SETTINGS_FORMATS : 0,
					 .reach = REDACT_EVIDENT };

	check(&arena, &terms, text);
	terms.reach = REDACT_DOUBTFUL;
	terms.workspace = size % 2 ? in_home(&arena, "app") : NULL;
	check(&arena, &terms, bytes_of(&arena, arena_printf(&arena, "%s\n" TOKEN, text.data)));
	return 0;
}
