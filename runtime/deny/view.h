/*
 * Filtered views: the plan's DENY_VIEW subtrees, served from the helper as one FUSE file system
 * that refuses by name. The first process calls view_mount() while the helper calls view_serve(),
 * at the same point of the talk on their channel. It also serves the masks of tracked files.
 */
#pragma once

#include "deny/holding.h"
#include "deny/masks/cover.h"
#include "deny/watch/adoption.h"

/* Whether this user can have views on this host. */
bool view_is_available(void);

/* Whether this user can open FUSE's device, which is all that the shown files need. */
bool view_has_device(void);

/* Whether the plan has a view or a served mask. If not, view_mount() must not be called. */
bool view_is_needed(const struct deny_plan *plan);

/*
 * Mounts every view, one mount each. It comes before the plan's other mounts, and needs the mask
 * store and the host's /proc. A view whose directory has gone is left out, which sets `*scan_race`.
 */
int view_mount(struct deny_tree *tree, int helper_fd, enum deny_scan_race *scan_race);

/* What the helper lends to the views. The functions are called on the views' threads. */
struct view_helper {
	int container_fd;
	int namespace_fd, root_fd; /* the container's mounts */
	struct adoption *adoption;
	struct holding *holding;
	/* Confines a thread, which must remain able to work below the first and the last, and read
	 * the second. */
	int (*confine)(const struct deny_plan *plan, int views_fd, int proc_fd, int store_fd);
	/* Of the helper's descriptors, it can use only `report_fd` and the log's. */
	void (*refused)(const char *operation, const char *path, struct deny_verdict verdict,
			pid_t command, void *context);
	/* The same for a mask. `command` is the init of a named sandbox's command, or 0. */
	void (*masked)(const char *path, const char *use, pid_t command, void *context);
	/* Fails the command, with the calling thread's last message. */
	void (*report_failure)(int report_fd, int result);
	int report_fd;
	void *context;
};

/*
 * Starts threads that serve the views for as long as the process lasts, as the plan must. Views
 * follow the host's edits themselves. The process must be in the container's user namespace, so
 * that ids and capabilities mean there what they mean to the container.
 */
int view_serve(const struct deny_plan *plan, const struct view_helper *helper);

/* Waits until the views, if there are any, show all that the host has done and inotify has told. */
void view_settle(void);
