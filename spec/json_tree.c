/* Looking into a tree, saying where a value stands, and building one. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "spec/json.h"

struct json *json_get(const struct json *object, const char *key)
{
	if (!object || object->kind != JSON_OBJECT)
		return NULL;
	for (struct json *member = object->first; member; member = member->next)
		if (text_equal(member->key, key))
			return member->kind == JSON_NULL ? NULL : member;
	return NULL;
}

const char *json_get_string(const struct json *object, const char *key)
{
	const struct json *member = json_get(object, key);

	return member && member->kind == JSON_STRING ? member->text : NULL;
}

bool json_is_true(const struct json *value)
{
	return value && value->kind == JSON_BOOL && text_equal(value->text, "true");
}

const char *json_source(const struct json *value)
{
	while (value->parent)
		value = value->parent;
	return value->key ?: "JSON";
}

static size_t index_of(const struct json *item)
{
	size_t index = 0;

	for (const struct json *other = item->parent->first; other != item; other = other->next)
		index++;
	return index;
}

const char *json_place(struct arena *arena, const struct json *value)
{
	const char *path = "";

	for (const struct json *step = value; step->parent; step = step->parent) {
		if (step->parent->kind == JSON_ARRAY)
			path = arena_printf(arena, "[%zu]%s", index_of(step), path);
		else
			path = arena_printf(arena, ".%.200s%s", step->key, path);
	}
	return arena_printf(arena, "%s:%u%s%s", json_source(value), value->line, *path ? ": " : "",
			    path + (*path == '.'));
}

void json_record_error(const struct json *value, const char *format, ...)
{
	auto_arena struct arena scratch = { 0 };
	char message[ERROR_MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	error_format(message, sizeof(message), format, arguments);
	va_end(arguments);
	error_record(0, "%s: %s", json_place(&scratch, value), message);
}

int json_expect(const struct json *value, enum json_kind kind)
{
	static const char *const names[] = {
		[JSON_NULL] = "null",	    [JSON_BOOL] = "true or false",
		[JSON_NUMBER] = "a number", [JSON_STRING] = "a string",
		[JSON_ARRAY] = "an array",  [JSON_OBJECT] = "an object",
	};

	if (value->kind == kind)
		return 0;
	return json_fail(value, "expected %s, found %s", names[kind],
			 value->kind == JSON_BOOL ? value->text : names[value->kind]);
}

int json_expect_version(const struct json *root, unsigned newest)
{
	const struct json *version = json_get(root, "version");
	uint64_t number;

	if (!version)
		return 0;
	TRY(json_expect(version, JSON_NUMBER));
	if (!text_to_u64(version->text, UINT64_MAX, &number) || number == 0)
		return json_fail(version, "%.40s is not a format's version", version->text);
	if (number <= newest)
		return 0;
	(void)json_fail(version, "format %s is later than this paddock reads (%u)", version->text,
			newest);
	return fail_advise(EPROTONOSUPPORT, "use a newer paddock");
}

struct json *json_attach(struct json *parent, const char *key, struct json *value)
{
	value->key = key;
	value->parent = parent;
	if (parent) {
		*(parent->last ? &parent->last->next : &parent->first) = value;
		parent->last = value;
		parent->count++;
	}
	return value;
}

void json_detach(struct json *value)
{
	if (!value || !value->parent)
		return;
	struct json *parent = value->parent, *previous = NULL;
	for (struct json *other = parent->first; other != value; other = other->next)
		previous = other;
	*(previous ? &previous->next : &parent->first) = value->next;
	if (parent->last == value)
		parent->last = previous;
	parent->count--;
	value->parent = value->next = NULL;
}

struct json *json_add(struct arena *arena, struct json *parent, const char *key,
		      enum json_kind kind, const char *text)
{
	struct json *value = arena_new(arena, struct json);

	value->kind = kind;
	value->text = text;
	return json_attach(parent, key, value);
}

struct json *json_add_object(struct arena *arena, struct json *parent, const char *key)
{
	return json_add(arena, parent, key, JSON_OBJECT, NULL);
}

struct json *json_add_array(struct arena *arena, struct json *parent, const char *key)
{
	return json_add(arena, parent, key, JSON_ARRAY, NULL);
}

struct json *json_add_bool(struct arena *arena, struct json *parent, const char *key, bool value)
{
	return json_add(arena, parent, key, JSON_BOOL, value ? "true" : "false");
}

struct json *json_add_int(struct arena *arena, struct json *parent, const char *key, int64_t value)
{
	return json_add(arena, parent, key, JSON_NUMBER, arena_printf(arena, "%" PRId64, value));
}

struct json *json_add_uint(struct arena *arena, struct json *parent, const char *key,
			   uint64_t value)
{
	return json_add(arena, parent, key, JSON_NUMBER, arena_printf(arena, "%" PRIu64, value));
}

struct json *json_add_string(struct arena *arena, struct json *parent, const char *key,
			     const char *text)
{
	return json_add(arena, parent, key, text ? JSON_STRING : JSON_NULL, text ?: "null");
}

struct json *json_add_strings(struct arena *arena, struct json *parent, const char *key,
			      const string_list *texts)
{
	struct json *array = json_add_array(arena, parent, key);

	list_each(text, texts)
		json_add_string(arena, array, NULL, *text);
	return array;
}
