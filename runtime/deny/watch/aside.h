/* Taking a file out of force without destroying it. */
#pragma once

#include "base/file.h"
#include "deny/watch/reach.h"

/*
 * Renames `path` to a free name beside it that ends in ".paddock-aside", and sets
 * `*moved_to` to that path. If `replacement` is not empty, a file with that content takes its
 * place.
 */
int aside_move(struct arena *arena, const struct deny_tree *tree, const char *path,
	       struct bytes replacement, const char **moved_to);

/* Whether aside_move() could have chosen this name. */
bool aside_is_name(const char *name);
