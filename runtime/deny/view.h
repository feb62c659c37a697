/*
 * Filtered views: the plan's DENY_VIEW subtrees, served from the keeper as one FUSE file system
 * that refuses by name. The first process calls view_mount() while the keeper calls view_serve(),
 * both before any other message on their channel. Both do nothing if the plan has no view.
 */
#pragma once

#include "deny/adoption.h"
#include "deny/plan.h"

/* Whether this user can have views on this host. */
bool view_is_available(void);

/*
 * Mounts every view, one mount each, below `root_fd`. It comes before the plan's other mounts.
 * Needs the host's /proc and /dev/fuse.
 */
int view_mount(const struct deny_plan *plan, int root_fd, int keeper_fd);

/* Told of each refusal, on the thread that serves the views, so it must not wait for long. */
typedef void view_refusal_handler(const char *operation, const char *path,
				  struct deny_verdict verdict, void *context);

/*
 * Waits for view_mount()'s descriptors, and starts threads that serve them for as long as the
 * process or the mounts last. The plan must last as long. Views follow the host's edits themselves.
 *
 * The process moves into the container's user namespace, so that ids and capabilities mean there
 * what they mean to the container. It must therefore have one thread, or be there already.
 *
 * The threads drop the capabilities that they do not need. If they inherit a confinement, it must
 * allow every file operation in the views' subtrees, inotify, setfsuid, setfsgid, setgroups,
 * capset, unshare(CLONE_FS) and more threads. `adoption` and `refused` may be NULL.
 */
int view_serve(const struct deny_plan *plan, int container_fd, struct adoption *adoption,
	       view_refusal_handler *refused, void *context);
