/* Tree to text. yajl's generator cannot escape a stray byte, so it would lose a file's name. */
#include <stdio.h>

#include "base/text.h"
#include "spec/json.h"

static void put_text(struct bytes *out, const char *text)
{
	bytes_put(out, text, strlen(text));
}

static void put_escape(struct bytes *out, unsigned point)
{
	static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *found = point < 0x80 ? strchr(special, (int)point) : NULL;
	char escape[16];

	if (found)
		snprintf(escape, sizeof(escape), "\\%c", letters[found - special]);
	else
		snprintf(escape, sizeof(escape), "\\u%04x", point);
	put_text(out, escape);
}

static void put_string(struct bytes *out, const char *text)
{
	const char *plain = text;

	bytes_put(out, "\"", 1);
	while (*text) {
		unsigned point = (unsigned char)*text;
		size_t length = point < 0x80 ? 1 : text_utf8_length(text);
		if (length == 0)
			point |= 0xdc00;
		else if (point == 0xc2 && (unsigned char)text[1] < 0xa0)
			point = (unsigned char)text[1]; /* a C1 control */
		else if (point >= 0x20 && point != 0x7f && point != '"' && point != '\\')
			point = 0;
		if (point) {
			bytes_put(out, plain, (size_t)(text - plain));
			put_escape(out, point);
			plain = text + (length ?: 1);
		}
		text += length ?: 1;
	}
	bytes_put(out, plain, (size_t)(text - plain));
	bytes_put(out, "\"", 1);
}

static void put_line_break(struct bytes *out, enum json_layout layout, unsigned depth)
{
	if (layout == JSON_ONE_LINE)
		return;
	bytes_put(out, "\n", 1);
	while (depth--)
		put_text(out, layout == JSON_TABBED ? "\t" : "  ");
}

/* NOLINTNEXTLINE(misc-no-recursion): no tree is deeper than JSON_DEPTH_MAX */
static void put_value(struct bytes *out, const struct json *value, enum json_layout layout,
		      unsigned depth)
{
	bool object = value->kind == JSON_OBJECT;

	if (!object && value->kind != JSON_ARRAY) {
		(value->kind == JSON_STRING ? put_string : put_text)(out, value->text);
		return;
	}
	bytes_put(out, object ? "{" : "[", 1);
	json_each(child, value) {
		put_line_break(out, layout, depth + 1);
		if (object) {
			put_string(out, child->key);
			put_text(out, layout == JSON_ONE_LINE ? ":" : ": ");
		}
		put_value(out, child, layout, depth + 1);
		if (child->next)
			bytes_put(out, ",", 1);
	}
	if (value->first)
		put_line_break(out, layout, depth);
	bytes_put(out, object ? "}" : "]", 1);
}

struct bytes json_format(struct arena *arena, const struct json *value, enum json_layout layout)
{
	struct bytes out = { 0 };

	put_value(&out, value, layout, 0);
	out = (struct bytes){ .data = arena_alloc(arena, out.size + sizeof("\n")) };
	put_value(&out, value, layout, 0);
	bytes_put(&out, "\n", 1);
	return out;
}

void json_print(const struct json *value, enum json_layout layout)
{
	auto_arena struct arena scratch = { 0 };
	struct bytes text = json_format(&scratch, value, layout);

	fwrite(text.data, 1, text.size, stdout);
}
