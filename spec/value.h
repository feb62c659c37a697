/* Shapes that recur in every document. */
#pragma once

#include "base/arena.h"

#define OPTIONAL(type)       \
	struct {             \
		type value;  \
		bool is_set; \
	}

typedef OPTIONAL(bool) optional_bool;
typedef OPTIONAL(int32_t) optional_i32;
typedef OPTIONAL(uint32_t) optional_u32;
typedef OPTIONAL(int64_t) optional_i64;
typedef OPTIONAL(uint64_t) optional_u64;

/* A JSON object of strings, in the document's order. */
struct pair {
	const char *key, *value;
};

typedef LIST(struct pair) pair_list;

/* The value for `key`, or NULL. */
const char *pair_lookup(const pair_list *pairs, const char *key);

/* Refuses a count of `things`, such as "mounts", that is past its limit in docs/limits.md. */
int limit_check(const char *things, size_t count, size_t limit);

/* The most processors and memory nodes that Linux can be built for. */
#define CPUS_MAX 8192
#define NODES_MAX 1024

/* Sets the bits of a list such as "0-3,7" in `words`, which are zeroed first. */
int number_set_parse(const char *text, unsigned long *words, size_t word_count);
