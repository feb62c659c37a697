/* Any number of masks in one mount: a read-only subtree, under a layer that holds them. */
#pragma once

#include "deny/masks/cover.h"

/* Where the kernel cannot stack an overlay on `subtree_fd`, each match gets a mask of its own. */
int overlay_cover(struct deny_tree *tree, int subtree_fd, const struct deny_mount *mount);
