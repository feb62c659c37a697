/*
 * The watcher keeps a plan true while its container runs, in the helper. It mounts again what the
 * host has knocked off, covers new matches, and at the end sweeps the workspace. The process must
 * be in the host's mount namespace, and hold CAP_SYS_ADMIN and CAP_SYS_CHROOT over the container's.
 */
#pragma once

#include "base/channel.h"
#include "deny/watch/adoption.h"
#include "deny/watch/live_copies.h"
#include "deny/watch/root_moves.h"
#include "deny/watch/watch_set.h"

/* A command that is over by then costs no watches. Stamps show what changed meanwhile. */
#define WATCHER_DELAY_MS 5

/* Passes over the directories that have no watch. */
struct polling {
	int64_t began_ms; /* of the pass under way; 0 if there is none */
	int64_t due_ms;
};

struct watcher {
	struct change_policy change_policy;
	struct watch_set watch_set;
	struct staleness staleness;
	struct exposure exposure;
	struct adoption adoption;
	struct live_copies copies;
	struct holding holding;
	struct capturer capturer;
	held_root_list held_roots;
	struct polling polling;
	int64_t due_ms; /* when there is work, even if nothing happens */
};

/*
 * From here on it hears who replaces or opens a covered file, so the command must not yet run.
 * It is never released: closing its watches takes milliseconds, which is left to the process's end.
 */
int watcher_prepare(struct watcher *watcher, const struct deny_plan *plan, bool is_named,
		    denial_handler *report, exposure_handler *end, void *context);

/* The first comes before all else, and makes the plan's reservations. The second comes last. */
int watcher_reserve(struct watcher *watcher, const struct deny_plan *plan);
void watcher_unreserve(struct watcher *watcher);

/* Once the mount tree is final. `tree` is from DENY_MESSAGE_TREE, and stays the caller's. */
void watcher_begin(struct watcher *watcher, const struct channel_fds *tree);

/* Before the first command, if the tree was not at rest: covers whatever the plan missed. */
int watcher_rescan_until_stable(struct watcher *watcher, enum deny_scan_race scan_race);

/*
 * Returns 0 when `stop_fd` is readable, or 1 when `call_fd` is. After a failure of this or of the
 * next, the container must not be left running.
 */
int watcher_run(struct watcher *watcher, int stop_fd, int call_fd);

/* Between two commands of one container: acts on every change so far, and puts nothing off. */
int watcher_settle(struct watcher *watcher);

/* After settling, in a named sandbox: whether a new scan could give another plan. */
bool watcher_is_stale(struct watcher *watcher);

/*
 * The older trees of a named sandbox, which get this plan's denies too: see watch/older.h. `fds`
 * begins with a tree's MESSAGE_TREE, and must stay open until the tree is dropped. `description` is
 * what its own watcher gave, and `serial` is one that no other tree of the sandbox has had.
 */
struct bytes watcher_describe(struct arena *arena, const struct watcher *watcher);
int watcher_add_older(struct watcher *watcher, const struct channel_fds *fds,
		      struct bytes description, unsigned serial, struct older_tree **added);
void watcher_drop_older(struct watcher *watcher, struct older_tree *tree);

/* Settles under the old state, then takes on the new. See `struct change_policy`. It is never idle
 * beside an older tree. */
int watcher_set_idle(struct watcher *watcher, bool is_idle);

/* Once the container has ended: takes out of force what it made and should not have. */
int watcher_sweep(struct watcher *watcher);

/* After the sweep, in a helper that goes on: gives up the watches. */
void watcher_release(struct watcher *watcher);

/* The same as a sweep after the helper has died, from the plan and the host's files. Once in a
 * process. */
int watcher_sweep_alone(const struct deny_plan *plan, denial_handler *report, void *context);
