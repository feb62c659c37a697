/* Carries out a deny plan in the container's first process. */
#pragma once

#include "deny/plan.h"

/* The first message to the keeper. Its descriptors are these, in this order. */
#define DENY_MESSAGE_TREE 1U
enum {
	DENY_FD_ROOT,
	DENY_FD_VAULT,
	DENY_FD_SEALED,
	DENY_FD_MOUNT_NAMESPACE,
	DENY_FD_USER_NAMESPACE, /* only if the container has one of its own */
};

/* From the keeper, which makes the placeholders meanwhile: they are in place. */
#define DENY_MESSAGE_HELD 2U

/* Every mount is in place. Without this, what lacks one was never the container's to change. */
#define DENY_MESSAGE_APPLIED 3U

/*
 * May follow it, with an enum deny_unrest: a match may have dodged the plan. The keeper answers
 * with the same type and no payload once it has covered all that there is.
 */
#define DENY_MESSAGE_UNREST 4U

/*
 * The mount tree at `root_fd` is complete and attached, the pivot is still to come, and the host's
 * /proc and /dev are in place. `keeper_fd` is the channel to the keeper, or -1 if there is none.
 */
int deny_apply(const struct deny_plan *plan, int root_fd, int keeper_fd);
