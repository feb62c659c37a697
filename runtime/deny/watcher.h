/*
 * The watcher keeps a plan true while its container runs, in the keeper. It mounts again what the
 * host has knocked off, covers new matches, and at the end sweeps the workspace. The process must
 * be in the host's mount namespace, and hold CAP_SYS_ADMIN and CAP_SYS_CHROOT over the container's.
 */
#pragma once

#include "base/channel.h"
#include "deny/adoption.h"
#include "deny/survey.h"

struct watcher {
	struct sentry sentry;
	struct survey survey;
	struct adoption adoption;
};

/*
 * `tree` holds the descriptors of DENY_MESSAGE_TREE, and stays the caller's. A watcher is never
 * released: closing inotify takes milliseconds, which is left to the end of the process.
 */
int watcher_prepare(struct watcher *watcher, const struct deny_plan *plan,
		    const struct channel_fds *tree, denial_handler *report, void *context);

/* Returns when `stop_fd` is readable. After a failure, the container must not be left running. */
int watcher_run(struct watcher *watcher, int stop_fd);

/* After watcher_run(), once the container has ended: takes out of force what it made and should not
 * have. */
int watcher_sweep(struct watcher *watcher);
