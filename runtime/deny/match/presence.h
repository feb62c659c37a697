/*
 * Tells planning that other containers can write the workspace, and since when. Such a container
 * can make an ignore file with a "!" line, which is moved aside only a moment later; a start in
 * between must not honour it.
 *
 * Each holds a read lock on the workspace's directory, on the byte whose number is its starting
 * time. Nothing is stored, the lock ends with its holder, and no process can block or break it.
 */
#pragma once

#include "deny/plan.h"

/*
 * Returns a descriptor to hold until the workspace is swept, or -1 if there is no need or no way.
 */
int presence_announce(const struct deny_plan *plan);
void presence_withdraw(int fd);

/* Whether a container that is still running could have made a file with this ctime. */
bool presence_predates(const struct deny_rules *rules, int64_t ctime_ns);
