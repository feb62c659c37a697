/*
 * No call leads from a file to its names, so they are searched for: outwards from the one that is
 * known, through all that the container sees of that file system, until the link count is met.
 */
#pragma once

#include "deny/scan/link_counts.h"

/* Gives each file all the paths that can be found. What an earlier search found is used again. */
int link_search(struct arena *arena, struct layout *layout, const linked_list *files);
