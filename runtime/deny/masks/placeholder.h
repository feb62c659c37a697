/*
 * Placeholders: empty directories that give an absent protected path something to mount on.
 *
 * Several sandboxes may share one. Each holds a shared flock(2) on it, and the last to end removes
 * it. Its mode tells it from a directory of the user's, so nothing about it is stored, and one that
 * a crash left goes with the next sandbox.
 */
#pragma once

#include <sys/stat.h>

#include "deny/plan.h"

/* The sticky bit means nothing on a directory that only its owner can write. */
static inline bool placeholder_is(mode_t mode)
{
	return S_ISDIR(mode) && (mode & (S_ISVTX | S_IWGRP | S_IWOTH)) == S_ISVTX;
}

/*
 * Makes `name` if it is absent, and returns a descriptor that keeps it in place while it is open.
 * -EEXIST means that something of the user's has that name.
 */
int placeholder_hold(int parent_fd, const char *name);

/*
 * Removes those of the plan that nobody holds. One that the user has filled becomes ordinary. It is
 * for a process that is about to end, and leaves descriptors open.
 */
void placeholders_remove(const struct deny_plan *plan);
