/*
 * Mounts in a running container, from the keeper. Each call does its work on a thread of its own,
 * which alone enters the container's mount namespace.
 */
#pragma once

#include "base/map.h"
#include "deny/masks/cover.h"

struct repairer {
	struct deny_tree tree;
	int namespace_fd;
	struct arena arena;
	struct map pinned; /* by inode and time of birth */
};

/* Masks `path` or makes it read-only, and pins the directories above it. */
int repair_cover(struct repairer *repairer, const char *path, enum file_access access);

/* Makes the plan's overlays forget the names that they have looked up, present or absent. */
int repair_overlays(struct repairer *repairer);

/* Makes the calling thread act on files, for good, as the one who set the container up. */
int repair_take_container_ids(const struct repairer *repairer);
