/* Any text as a command, as a pattern, and as a file of rules. A quoted word splits into itself. */
#include <assert.h>

#include "base/text.h"
#include "hooks/review/builtin.h"
#include "hooks/review/match.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_quoting(struct arena *arena, const char *text)
{
	struct script script;

	if (shell_split(arena, arena_printf(arena, "echo %s", text_shell_word(arena, text)),
			&script) < 0)
		return;
	assert(script.parts.count == 1 && script.parts.items[0]->words.count == 2);
	assert(text_equal(script.parts.items[0]->words.items[1].text, text));
}

static void check_rules(struct arena *arena, struct bytes text)
{
	struct permissions permissions;

	permissions_parse_cursor(arena, "fuzz", text, &permissions);
	permissions_parse(arena, "fuzz", text, &permissions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	char *text = arena_copy(&arena, data, size);
	struct review_request request = { text, "/", "/", text };
	struct script script;
	struct review review;

	check_quoting(&arena, text);
	check_rules(&arena, (struct bytes){ text, size });
	if (shell_split(&arena, text, &script) < 0)
		return 0;
	match_loosely(&script, &script, MATCH_PREFIX);
	list_each(part, &script.parts)
		match_strictly(&script, *part);
	list_push(&arena, &request.grants.hosts, "example.com");
	list_push(&arena, &request.grants.hosts, "@npm");
	builtin_judge(&arena, &request, &script, &review);
	assert(review.verdict != VERDICT_ALLOW || script.is_understood);
	return 0;
}
