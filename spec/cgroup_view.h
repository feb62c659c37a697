/* What a mount of type "cgroup" shows: on v2, one entry with the name "". */
#pragma once

#include "base/arena.h"

struct cgroup_view {
	const char *name;	 /* of the directory below the mount point */
	const char *controllers; /* the v1 mount options, or NULL for the unified hierarchy */
	const char *directory;	 /* the calling process's own cgroup, on the host */
};

typedef LIST(struct cgroup_view) cgroup_view_list;
