/* What a container's cgroups have counted. */
#pragma once

#include <poll.h>

#include "cgroup/cgroup.h"
#include "spec/json.h"

/* Fills an object in the shape of `runc events`. What the host does not count is left out. */
int cgroup_read_stats(struct arena *arena, const struct cgroup *cgroup, struct json *data);

/*
 * How many of its processes the kernel has killed for want of memory. Keeps the recorded failure.
 */
uint64_t cgroup_oom_kills(const struct cgroup *cgroup);

/*
 * What to poll to learn that this number may change. The descriptor is the caller's, and -1 without
 * a memory controller.
 */
int cgroup_watch_oom(const struct cgroup *cgroup, struct pollfd *watch);

/* Returns whether the kill that it tells of may be yet to be counted. */
bool cgroup_take_oom_notice(struct pollfd *watch);
