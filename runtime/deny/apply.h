/* Carries out a deny plan in the container's first process. */
#pragma once

#include "deny/plan.h"

/*
 * The mount tree at `root_fd` is complete and attached, the pivot is still to come, and the host's
 * /proc and /dev are in place. `keeper_fd` is the channel to the keeper, or -1 if there is none.
 */
int deny_apply(const struct deny_plan *plan, int root_fd, int keeper_fd);
