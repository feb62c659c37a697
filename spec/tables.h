/* The tables that the files of this folder share. `features` reports what the parser takes. */
#pragma once

#include "spec/fields.h"

/* clang-format off */
#define NAMED(constant) { #constant, constant }
/* clang-format on */

#define STRUCT(tag, fields) JSON_TYPE(JSON_STRUCT(struct tag, fields))
#define LIST_OF(item) JSON_TYPE(JSON_LIST(item))
#define POINTER_TO(item) JSON_TYPE(JSON_POINTER(item))
#define ONE_OF(names, noun) JSON_TYPE(JSON_ENUM(names, noun))
#define ANY_OF(names, noun) JSON_TYPE(JSON_FLAGS(names, noun))
/* An object of objects, as a LIST of structs that start with their key. */
#define MAP_OF(tag, fields) JSON_TYPE(JSON_MAP(struct tag, STRUCT(tag, fields), 0))

extern const struct json_type process_type, resources_type, seccomp_type;

extern const struct json_type capability_set_type; /* uint64_t */

extern const struct json_name namespace_names[], memory_policy_modes[], memory_policy_flags[];
extern const struct json_name seccomp_actions[], seccomp_operators[], seccomp_architectures[],
	seccomp_flags[];
