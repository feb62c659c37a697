/* The thread behind a call that seccomp has trapped. Its other threads run on meanwhile. */
#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include "base/arena.h"

/* Fills as much of `buffer` as the caller has mapped, and returns that size. */
size_t caller_read(const struct seccomp_notif *call, uint64_t address, void *buffer, size_t size);

int caller_write(const struct seccomp_notif *call, uint64_t address, void *buffer, size_t size);

/* The last number on a line of its /proc/PID/status. */
int caller_status(const struct seccomp_notif *call, const char *field);

/* A copy of the descriptor that is the call's first argument. */
int caller_take_fd(const struct seccomp_notif *call);

/* Opens, with O_PATH, what the path means to a caller that shares our root and our /proc. */
int caller_open(struct arena *arena, const struct seccomp_notif *call, const char *path);
