#include "spec/denial.h"

#include "base/text.h"
#include "spec/fields.h"

static const struct json_field denial_fields[] = {
	{ "operation", &json_string, offsetof(struct denial, operation), JSON_REQUIRED },
	{ "target", &json_string, offsetof(struct denial, target), JSON_REQUIRED },
	{ "rule", &json_string, offsetof(struct denial, rule), JSON_ALWAYS },
	{ "source", &json_string, offsetof(struct denial, source), JSON_REQUIRED },
	{ "grant", &json_string, offsetof(struct denial, grant), JSON_ALWAYS },
	{ "movedTo", &json_string, offsetof(struct denial, moved_to) },
	{ "allowed", &json_bool, offsetof(struct denial, is_allowed) },
	{ "byJob", &json_bool, offsetof(struct denial, is_jobs) },
	{ "notice", &json_string, offsetof(struct denial, notice) },
	{ 0 },
};

const struct json_type denial_type = JSON_STRUCT(struct denial, denial_fields);

const char *denial_sentence(struct arena *arena, const struct denial *denial)
{
	const char *rule = denial->rule ? arena_printf(arena, "rule \"%s\", ", denial->rule) : "";
	const char *moved =
		denial->moved_to ? arena_printf(arena, "; moved to %s", denial->moved_to) : "";

	if (text_equal(denial->operation, DENIAL_EXPOSED))
		return text_printable(
			arena,
			arena_printf(
				arena,
				"the new file %s was opened before it was masked (%s%s); if it came from the host, rotate the secrets in it",
				denial->target, rule, denial->source));
	if (denial->notice)
		return text_printable(
			arena, arena_printf(arena, "%s: %s", denial->target, denial->notice));
	if (text_equal(denial->operation, DENIAL_PLACEHOLDERS))
		return text_printable(arena,
				      arena_printf(arena, "%s was read with placeholders for %s",
						   denial->target, denial->source));
	if (text_equal(denial->operation, DENIAL_HELD))
		return text_printable(
			arena,
			arena_printf(
				arena,
				"held the change to %s: sandboxes see it, and the host gets it with `paddock apply`",
				denial->target));
	return text_printable(
		arena, arena_printf(arena, "denied %s %s%s (%s%s)%s%s%s", denial->operation,
				    denial->target, denial->is_jobs ? " to a background job" : "",
				    rule, denial->source, moved,
				    denial->grant ? "; to allow: " : "", denial->grant ?: ""));
}

struct bytes denial_format(struct arena *arena, const struct denial *denial)
{
	return json_format(arena, json_write(arena, &denial_type, denial), JSON_ONE_LINE);
}

int denial_parse(struct arena *arena, struct bytes text, struct denial *denial)
{
	*denial = (struct denial){ 0 };
	return json_decode(&(struct json_reader){ arena }, "denial", text, &denial_type, denial);
}
