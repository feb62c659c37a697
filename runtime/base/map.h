/* A hash table from bytes to pointers. It is empty when zeroed, and borrows its keys. */
#pragma once

#include <string.h>

#include "base/macro.h"

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

/* NULL if the key is absent. */
void *map_get(const struct map *map, const void *key, size_t size);

/* Adds or replaces an entry, with its key. `value` is not NULL. Aborts if memory runs out. */
void map_put(struct map *map, const void *key, size_t size, void *value);
void map_remove(struct map *map, const void *key, size_t size);
void map_release(struct map *map);

/* Each value in turn, then NULL. `*position` starts as 0, and the map must not change between. */
void *map_next(const struct map *map, size_t *position);

static inline void *map_get_text(const struct map *map, const char *key)
{
	return map_get(map, key, strlen(key));
}

static inline void map_put_text(struct map *map, const char *key, void *value)
{
	map_put(map, key, strlen(key), value);
}
