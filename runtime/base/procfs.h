/*
 * A handle on the runtime's own /proc. Labels, sysctls and id maps are written through it, crossing
 * no mount, so that nothing a container mounts can redirect them.
 */
#pragma once

#include "base/arena.h"

int procfs_open(void);

/* `path` is relative, as in "self/oom_score_adj". */
int procfs_write(int proc_fd, const char *path, const char *text);

/* Where /proc says that the file is, or "". It may have moved since, or lie outside our root. */
const char *procfs_fd_path(struct arena *arena, int fd);
