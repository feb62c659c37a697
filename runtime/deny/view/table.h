/* A hash table of records that hold their own link, and that come and go. It is empty if zeroed. */
#pragma once

#include "base/macro.h"

struct table_link {
	struct table_link *next;
	uint64_t hash;
};

struct table {
	struct table_link **buckets;
	size_t size, count;
};

/* Zeroed memory for a record, to free(). As with an arena, a process that has none aborts. */
__attribute__((returns_nonnull)) void *record_new(size_t size);

#define record_of(link, type, member) ((type *)(void *)((char *)(link)-offsetof(type, member)))

uint64_t table_hash(uint64_t number, const char *text);
void table_add(struct table *table, struct table_link *link, uint64_t hash);
void table_remove(struct table *table, struct table_link *link);

/* The next link with this hash after `previous`, the first if that is NULL. */
struct table_link *table_find(const struct table *table, uint64_t hash,
			      const struct table_link *previous);

/* The same over the whole table. */
struct table_link *table_next(const struct table *table, const struct table_link *previous);
