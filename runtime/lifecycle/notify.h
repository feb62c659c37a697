/*
 * systemd's readiness protocol. With NOTIFY_SOCKET set, the container gets a socket of paddock's,
 * and only its READY=1 is passed on.
 */
#pragma once

#include "lifecycle/store.h"

/* Adds the mount and the variable, if NOTIFY_SOCKET is set. */
int notify_configure(struct arena *arena, const char *state_root, const char *id,
		     struct config *config);

/* Makes the directory that notify_configure() asked to have mounted, if it did. */
int notify_furnish(const struct container *container, const struct config *config);

/* Before the container starts. `*fd` is -1 if nobody is waiting for it to be ready. */
int notify_listen(const struct container *container, int *fd);

/*
 * Passes READY=1 on when it comes, unless the container ends first. With a `main_pid`, waits for
 * that and names the pid to systemd; with 0, leaves a process to wait.
 */
int notify_relay(int fd, int pidfd, pid_t main_pid);
