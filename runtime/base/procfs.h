/*
 * A handle on the runtime's own /proc. Labels, sysctls and id maps are written through it, crossing
 * no mount, so that nothing a container mounts can redirect them.
 */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

int procfs_open(void);

/* `path` is relative, as in "self/oom_score_adj". */
int procfs_write(int proc_fd, const char *path, const char *text);

/* Where /proc says that the file is, or "". It may have moved since, or lie outside our root. */
const char *procfs_fd_path(struct arena *arena, int fd);

/*
 * In a named sandbox's /proc: the ancestor of `pid` that is a child of a server, or 0. The servers
 * are the children of pid 1, and take in the orphans, so for a running command it is the init.
 */
pid_t procfs_command_of(int proc_fd, pid_t pid);
