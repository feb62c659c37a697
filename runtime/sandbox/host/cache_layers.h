/*
 * The private layers over a workspace's download caches. Overlays cannot share a writable layer,
 * so sandboxes that run at the same time each have one, and see the others' below it.
 */
#pragma once

#include "sandbox/request.h"

/* Set the first three members, and leave the rest zero. */
struct cache_layers {
	struct arena *arena;
	const struct sandbox_request *request;
	const char *key; /* those with one key share their layers */

	const char *directory; /* NULL until the first overlay, and "" if there can be none */
	const char *slot;
	string_list mount_points;
};

/*
 * Returns 1, and the mount options of an overlay for the cache at `path`; or 0 if there can be
 * none, as with a home that is read-only or remote. `name` has no dot.
 */
int cache_layers_stack(struct cache_layers *layers, const char *name, const char *path,
		       string_list *options);
