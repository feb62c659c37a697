/*
 * Tables that describe a struct once, for both reading it from JSON and writing it back:
 *
 *	static const struct json_field point_fields[] = {
 *		{ "x", &json_u32, offsetof(struct point, x), JSON_REQUIRED },
 *		{ "tags", &json_strings, offsetof(struct point, tags) },
 *		{ 0 },
 *	};
 *	static const struct json_type point_type = JSON_STRUCT(struct point, point_fields);
 *
 * A null member counts as absent, and an absent one leaves its field as it was. A field that is
 * NULL, false, 0 or empty is not written unless a flag says so.
 */
#pragma once

#include "spec/json.h"
#include "spec/value.h"

enum json_unknown_keys {
	JSON_UNKNOWN_IGNORED, /* and case is ignored in known ones, as Go's programs expect */
	JSON_UNKNOWN_WARNED,
	JSON_UNKNOWN_REFUSED,
};

struct json_reader {
	struct arena *arena;
	enum json_syntax syntax;
	enum json_unknown_keys unknown_keys;
};

#define JSON_REQUIRED 1U /* must be read, and is always written */
#define JSON_ALWAYS 2U	 /* is always written, if only as null */

/* A zeroed entry ends a table, of at most 64 fields. */
struct json_field {
	const char *key;
	const struct json_type *type;
	size_t offset;
	unsigned flags;
};

/* A zeroed entry ends a table. Where names share a value, the first is written. */
struct json_name {
	const char *name;
	uint32_t value;
};

typedef int json_read_function(const struct json_reader *reader, const struct json_type *type,
			       const struct json *value, void *field);
/* Returns a value that has no parent, or NULL if there is nothing to write. */
typedef struct json *json_write_function(struct arena *arena, const struct json_type *type,
					 const void *field);

struct json_type {
	json_read_function *read;
	json_write_function *write; /* NULL if it is never written */
	size_t size;		    /* of the C type, where a list or a pointer needs it */
	union {
		const struct json_field *fields;
		struct {
			const struct json_type *item;
			size_t item_offset;
		};
		struct {
			const struct json_name *names;
			const char *noun; /* what a name names, for messages */
		};
		struct {
			int64_t min;
			uint64_t max;
		};
	};
};

json_read_function json_read_integer, json_read_string, json_read_enum, json_read_flags,
	json_read_struct, json_read_list, json_read_map, json_read_pointer, json_read_optional;
json_write_function json_write_integer, json_write_string, json_write_enum, json_write_flags,
	json_write_struct, json_write_list, json_write_map, json_write_pointer, json_write_optional;

#define JSON_CODEC(kind) .read = json_read_##kind, .write = json_write_##kind

/* clang-format off */
/* An integer of 2, 4 or 8 bytes, which is signed if `low` is negative. */
#define JSON_INTEGER(type, low, high) \
	{ JSON_CODEC(integer), sizeof(type), .min = (low), .max = (high) }
/* One of the names, as a value of 4 bytes; or an array of them, as the OR of their values. */
#define JSON_ENUM(table, what) { JSON_CODEC(enum), 4, .names = (table), .noun = (what) }
#define JSON_FLAGS(table, what) { JSON_CODEC(flags), 4, .names = (table), .noun = (what) }
#define JSON_STRUCT(type, table) { JSON_CODEC(struct), sizeof(type), .fields = (table) }
#define JSON_LIST(item_type) { JSON_CODEC(list), sizeof(string_list), .item = (item_type) }
/* An object as a LIST of `type`, which starts with the key and holds the value at `offset`. */
#define JSON_MAP(type, value_type, offset) \
	{ JSON_CODEC(map), sizeof(type), .item = (value_type), .item_offset = (offset) }
#define JSON_POINTER(item_type) { JSON_CODEC(pointer), sizeof(void *), .item = (item_type) }
#define JSON_OPTIONAL(item_type) { JSON_CODEC(optional), .item = (item_type) }
/* clang-format on */

/* A type with no name of its own, in a table at file scope: JSON_TYPE(JSON_LIST(&json_u32)). */
#define JSON_TYPE(...) (&(const struct json_type)__VA_ARGS__)

extern const struct json_type json_bool, json_i32, json_u32, json_i64, json_u64;
extern const struct json_type json_optional_bool, json_optional_i32, json_optional_u32,
	json_optional_i64, json_optional_u64;
extern const struct json_type json_string;  /* const char * */
extern const struct json_type json_setting; /* the same, but "" is absent */
extern const struct json_type json_strings; /* string_list */
extern const struct json_type json_pairs;   /* pair_list */
/* Bools, for fields that are only to be refused: whether it is there; whether it is not empty. */
extern const struct json_type json_presence, json_content;

int json_read(const struct json_reader *reader, const struct json_type *type,
	      const struct json *value, void *out);

/* Parses `text`, and reads it. */
int json_decode(const struct json_reader *reader, const char *name, struct bytes text,
		const struct json_type *type, void *out);

/* A tree with no parent, or NULL if there is nothing to write, which a struct never is. */
struct json *json_write(struct arena *arena, const struct json_type *type, const void *in);

/* The first name of `value`, or NULL. */
const char *json_name_of(const struct json_name *names, uint32_t value);
