/*
 * Nothing tells the helper who made a new file in an ordinary directory. But it is the host's, or
 * as good as that, if
 *
 *   no process of the sandbox has run since before it was written (stillness.h),
 *   it holds what the host had there at the start, or what `paddock apply` last put there,
 *   or the host's git wrote it: it was made while git had the index locked, that index has it as it
 *   is, and no command has touched the index since before then.
 */
#pragma once

#include "deny/holding.h"
#include "deny/watch/stillness.h"

struct authors {
	const struct deny_tree *tree;
	struct stillness stillness;
	struct arena arena;
	struct map own; /* the last content that is known to be the host's, by path */
	bool has_looked;
	size_t size; /* of that content together */
};

/* Reads the host's protected files, the first time that it is called. */
void author_remember(struct authors *authors, const struct holding *holding);

/* By the first of these alone, for a path with all that is below it. */
bool author_was_still(struct authors *authors, const struct holding *holding, const char *path);

/* For one file. */
bool author_is_host(struct authors *authors, const struct holding *holding, const char *path);

/* What the host is last known to have had there. Its mode is 0 if that is nothing. */
struct held_content author_last_own(struct arena *arena, const struct authors *authors,
				    const struct holding *holding, const char *path);

/* For a path where the host has been found to have nothing. */
void author_forget(struct authors *authors, const char *path);
