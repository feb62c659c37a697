/* From a path in the container to its file: through the container's mounts, or without them. */
#pragma once

#include "deny/masks/cover.h"

/* As a tree's `root_fd`: its mounts are gone, and its files are reached where the host has them. */
#define TREE_ON_HOST (-1)

/* Opens `path` through no link. */
int open_in_tree(const struct deny_tree *tree, const char *path, int flags);

/* The same for the host's file, whatever is mounted on it inside. */
int open_on_host(const struct deny_plan *plan, const char *path, int flags);
