/* What link counts say of names that the walk has not met. Each count takes a call, so few are. */
#pragma once

#include <inttypes.h>

#include "deny/scan/peek.h"

/*
 * Whether a directory is one that a package manager or git fills with hard links into a shared
 * store. Those files are nobody's secret, and to deny the store would break other work. `listing`
 * may be NULL.
 */
bool holds_packages(const char *name, const struct listing *listing);

/* Whether some ordinary file of the workspace has a second name. The index keeps the answer. */
bool link_counts_any_ordinary(struct walk *walk);

/* A denied file with several names. */
struct linked {
	struct stamp stamp;
	const struct deny_source *source;
	struct ruling ruling;
	uint32_t link_count;
	string_list paths; /* one for each of the links that have been found */
};

/* Tells one link from all others, whichever mount shows it. */
static inline const char *link_key(struct arena *arena, struct stamp directory, const char *name)
{
	return arena_printf(arena, "%" PRIx64 "/%" PRIx64 "/%s", directory.device, directory.inode,
			    name);
}

typedef LIST(struct linked *) linked_list;

/* The denied files that have more names than the rules deny. */
linked_list link_counts_denied(struct arena *arena, const struct walk *walk,
			       const struct peek *peek);
