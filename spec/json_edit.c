#include "spec/json_edit.h"

#include "base/text.h"

#define SPACE " \t\r\n\v\f"

/* The text has been parsed, so all that these need to know of it is where a token ends. */
static const char *skip_blank(const char *at)
{
	for (;;) {
		at += strspn(at, SPACE);
		if (text_after(at, "//"))
			at += strcspn(at, "\r\n");
		else if (text_after(at, "/*") && strstr(at + 2, "*/"))
			at = strstr(at + 2, "*/") + 2;
		else
			return at;
	}
}

static const char *skip_token(const char *at)
{
	if (*at != '"')
		return at + (strcspn(at, SPACE ",:[]{}/") ?: *at != '\0');
	for (at++; *at && *at != '"'; at++)
		at += *at == '\\' && at[1];
	return at + (*at != '\0');
}

static const char *skip_value(const char *at)
{
	for (int depth = 0;; at = skip_blank(at)) {
		depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
		at = skip_token(at);
		if (depth <= 0 || !*at)
			return at;
	}
}

static const char *next_token(const char *at)
{
	return skip_blank(skip_token(at));
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_DEPTH_MAX */
static const char *start_of(struct bytes text, const struct json *value)
{
	if (!value->parent)
		return skip_blank(text.data + text_mark_length(text.data));
	const char *at = start_of(text, value->parent);
	json_each(sibling, value->parent) {
		at = next_token(at); /* past the bracket or the comma */
		if (value->parent->kind == JSON_OBJECT)
			at = next_token(next_token(at));
		if (sibling == value)
			break;
		at = skip_blank(skip_value(at));
	}
	return at;
}

static struct bytes overwrite(struct arena *arena, struct bytes text, const char *from,
			      const char *to, const char *put)
{
	char *joined = arena_printf(arena, "%.*s%s%s", (int)(from - text.data), text.data, put, to);

	return (struct bytes){ joined, strlen(joined) };
}

static const char *one_line(struct arena *arena, const struct json *value)
{
	const struct bytes text = json_format(arena, value, JSON_ONE_LINE);

	return arena_copy(arena, text.data, text.size - 1);
}

static const char *line_start(struct bytes text, const char *at)
{
	const char *newline = memrchr(text.data, '\n', (size_t)(at - text.data));

	return newline ? newline + 1 : text.data;
}

static const char *indent_at(struct arena *arena, struct bytes text, const char *at)
{
	const char *line = line_start(text, at);

	return arena_copy(arena, line, strspn(line, " \t"));
}

struct bytes json_edit_append(struct arena *arena, struct bytes text, const struct json *container,
			      const char *key, const struct json *added)
{
	const char *closer = skip_value(start_of(text, container)) - 1;
	const char *last = container->last ? start_of(text, container->last) : NULL;
	const char *line = line_start(text, closer), *entry = one_line(arena, added);
	size_t comma_at = last ? (size_t)(skip_value(last) - text.data) : 0;
	bool lacks_comma = last && *skip_blank(text.data + comma_at) != ',';

	if (key)
		entry = arena_printf(arena, "%s: %s",
				     one_line(arena, json_add_string(arena, NULL, NULL, key)),
				     entry);
	if (line + strspn(line, " \t") == closer) {
		const char *indent = indent_at(arena, text, last ?: closer);
		entry = arena_printf(arena, "%s%s%s%s", indent, last ? "" : "  ", entry,
				     strstr(text.data, "\r\n") ? "\r\n" : "\n");
		text = overwrite(arena, text, line, line, entry);
	} else {
		text = overwrite(arena, text, closer, closer,
				 arena_printf(arena, "%s%s", last ? " " : "", entry));
	}
	return lacks_comma ? overwrite(arena, text, text.data + comma_at, text.data + comma_at, ",")
			   : text;
}

struct bytes json_edit_replace(struct arena *arena, struct bytes text, const struct json *value,
			       const struct json *replacement)
{
	const char *start = start_of(text, value);

	return overwrite(arena, text, start, skip_value(start), one_line(arena, replacement));
}

struct bytes json_edit_remove(struct arena *arena, struct bytes text, const struct json *item)
{
	const char *start = start_of(text, item), *end = skip_value(start),
		   *comma = skip_blank(end);
	const struct json *previous = NULL;

	for (const struct json *other = item->parent->first; other != item; other = other->next)
		previous = other;
	if (*comma != ',' && previous)
		comma = skip_blank(skip_value(start_of(text, previous)));
	size_t from = (size_t)(start - text.data), length = (size_t)(end - start);
	if (*comma == ',') {
		size_t cut = comma[1] == ' ' && comma + 2 >= start ? 2 : 1;
		from -= comma < start ? cut : 0;
		text = overwrite(arena, text, comma, comma + cut, "");
	}
	start = text.data + from;
	end = start + length;
	const char *line = line_start(text, start), *rest = end + strspn(end, " \t\r");
	bool is_alone = line + strspn(line, " \t") == start && *rest == '\n';
	return overwrite(arena, text, is_alone ? line : start, is_alone ? rest + 1 : end, "");
}
