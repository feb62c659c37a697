/* Records that come and go one at a time, unlike those of an arena. */
#pragma once

#include "base/macro.h"

/* Zeroed, and for free(). As with an arena, a process that has no memory left aborts. */
__attribute__((returns_nonnull)) static inline void *record_new(size_t size)
{
	void *record = calloc(1, size);

	if (!record)
		abort();
	return record;
}

#define record_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
