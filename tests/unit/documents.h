/* For the tests of spec/: text as a document, and files of the source tree. */
#pragma once

#include "spec/json.h"
#include "unit.h"

static struct arena arena;

/* Single quotes stand for double ones, so that JSON stays readable in C. */
static inline struct bytes document(const char *text)
{
	char *copy = arena_strdup(&arena, text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	return (struct bytes){ copy, strlen(copy) };
}

static inline struct bytes source_file(const char *path)
{
	struct bytes text = { 0 };

	assert_succeeds(file_read(&arena, AT_FDCWD,
				  arena_printf(&arena, "%s/%s", SOURCE_ROOT, path), JSON_SIZE_MAX,
				  &text));
	return text;
}

static inline struct json *tree_of(struct bytes text)
{
	struct json *root = NULL;

	assert_succeeds(json_parse(&arena, "test", text, JSON_RELAXED, &root));
	return root;
}

static inline const char *one_line(const struct json *value)
{
	return json_format(&arena, value, JSON_ONE_LINE).data;
}

#define assert_same_json(a, b) assert_string_equal(one_line(tree_of(a)), one_line(tree_of(b)))

/* An input, and part of the message that refuses it. */
struct refusal {
	const char *input, *message;
};

#define assert_refused(call, refusal)                                  \
	do {                                                           \
		if ((call) >= 0)                                       \
			fail_msg("not refused: %s", (refusal)->input); \
		assert_contains(error_message(), (refusal)->message);  \
	} while (0)
