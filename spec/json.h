/*
 * JSON as a tree in an arena: parsed from text, or built and formatted. To move between a tree and
 * structs, see spec/fields.h.
 *
 * Strings are C strings, so a NUL in one is refused. A file name need not be UTF-8: a byte that is
 * not part of a character is written as \udc80 to \udcff, as Python does, and read back as that
 * byte.
 */
#pragma once

#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

/* A document past any of these is refused. */
#define JSON_SIZE_MAX ((size_t)64 << 20)
#define JSON_VALUES_MAX 2000000U
#define JSON_DEPTH_MAX 64U

enum json_kind {
	JSON_NULL,
	JSON_BOOL,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
};

struct json {
	enum json_kind kind;
	unsigned line;	  /* 0 if it was not parsed */
	const char *key;  /* of an object's member; at a parsed root, the document's name */
	const char *text; /* a string's content, or any other scalar as it is written */
	size_t count;	  /* of items or members */
	struct json *parent, *first, *last, *next;
};

/* Declares `child`, each item or member in turn. `container` may be NULL. */
#define json_each(child, container) \
	for (const struct json *child = json_first(container); child; child = child->next)

static inline const struct json *json_first(const struct json *container)
{
	return container ? container->first : NULL;
}

/* Reading */

enum json_syntax {
	JSON_STRICT,
	JSON_RELAXED, /* for files that people write: comments and trailing commas too */
};

/* An editor leaves a new file so. */
static inline bool json_is_blank(struct bytes text)
{
	size_t mark = text_mark_length(text.data);

	return mark + strspn(text.data + mark, " \t\r\n") == text.size;
}

/* Skips a byte-order mark, and refuses a repeated key. `name` is for messages, and is kept. */
int json_parse(struct arena *arena, const char *name, struct bytes text, enum json_syntax syntax,
	       struct json **root);

/* The same, for a string of strict JSON. */
int json_parse_text(struct arena *arena, const char *name, const char *text, struct json **root);

/* NULL if the member is absent or null, or if `object` is NULL or no object. So calls can nest. */
struct json *json_get(const struct json *object, const char *key);

/* The same, and NULL too if the member is no string. */
const char *json_get_string(const struct json *object, const char *key);

/* False for NULL. */
bool json_is_true(const struct json *value);

/* The name that the value's document was parsed under. */
const char *json_source(const struct json *value);

/* "FILE:LINE: PATH", such as "config.json:7: process.args[0]". */
const char *json_place(struct arena *arena, const struct json *value);

PRINTF_LIKE(2, 3) void json_record_error(const struct json *value, const char *format, ...);

/* Records "FILE:LINE: PATH: MESSAGE", and yields -EINVAL. */
#define json_fail(value, ...) (json_record_error(value, __VA_ARGS__), -EINVAL)

/* Fails, saying what was found instead, unless the value is of this kind. */
int json_expect(const struct json *value, enum json_kind kind);

/* Fails if the document has a "version" above `newest`. Ask first: all else may have changed. */
int json_expect_version(const struct json *root, unsigned newest);

/*
 * Building. Each call appends a value to `parent` and returns it. `key` is NULL in an array, and
 * `parent` is NULL for a root. Keys and strings are not copied.
 */

struct json *json_add_object(struct arena *arena, struct json *parent, const char *key);
struct json *json_add_array(struct arena *arena, struct json *parent, const char *key);
struct json *json_add_bool(struct arena *arena, struct json *parent, const char *key, bool value);
struct json *json_add_int(struct arena *arena, struct json *parent, const char *key, int64_t value);
struct json *json_add_uint(struct arena *arena, struct json *parent, const char *key,
			   uint64_t value);
/* NULL gives null. */
struct json *json_add_string(struct arena *arena, struct json *parent, const char *key,
			     const char *text);
struct json *json_add_strings(struct arena *arena, struct json *parent, const char *key,
			      const string_list *texts);
/* Any kind, with its `text`: this is how to write a fraction. */
struct json *json_add(struct arena *arena, struct json *parent, const char *key,
		      enum json_kind kind, const char *text);

/* Appends a value that has no parent yet, such as another document's root. */
struct json *json_attach(struct json *parent, const char *key, struct json *value);

/* Takes a value out of its parent. NULL is ignored. */
void json_detach(struct json *value);

enum json_layout {
	JSON_ONE_LINE,
	JSON_INDENTED, /* by two spaces */
	JSON_TABBED,
};

/* Ends with a newline, and holds no control character that a terminal would obey. */
struct bytes json_format(struct arena *arena, const struct json *value, enum json_layout layout);

/* Formats to stdout. A failed write shows in ferror(). */
void json_print(const struct json *value, enum json_layout layout);
