/* What a container's cgroups have counted. */
#pragma once

#include "cgroup/cgroup.h"
#include "spec/json.h"

/* Fills an object in the shape of `runc events`. What the host does not count is left out. */
int cgroup_read_stats(struct arena *arena, const struct cgroup *cgroup, struct json *data);

/* How many of its processes the kernel has killed for want of memory. */
uint64_t cgroup_oom_kills(const struct cgroup *cgroup);
