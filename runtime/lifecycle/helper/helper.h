/*
 * The helper: one process beside a container, for its views, its watcher and its egress proxy. It
 * is outside the container's pid namespace and cgroups, holds none of its stdio, outlives the
 * runtime, and ends once the container has ended and the workspace is swept.
 */
#pragma once

#include "cgroup/cgroup.h"
#include "deny/plan.h"
#include "lifecycle/helper/session.h"
#include "spec/denial.h"

struct helper_job {
	const struct deny_plan *plan; /* and through it, the config */
	int container_pidfd;
	/*
	 * The channel from the container's first process. deny_apply() and then egress_open() write
	 * to its other end, which closes when the mount tree is final and the pivot is done.
	 */
	int container_fd;
	int inspector_fd;	      /* the channel to the inspector, or -1 */
	const struct cgroup *cgroup;  /* a sandbox's, to remove at the end; or NULL */
	const struct tree_job *named; /* NULL unless it is a tree of a named sandbox */
	const char *directory; /* the container's in the store, if nobody may be there to listen */
	bool detached; /* the runtime will not stay to end the container if the helper dies */
};

/* The runtime's hold on a helper. */
struct helper {
	pid_t pid; /* 0 if there is none */
	int fd;	   /* readable when helper_read() has something; -1 if there is none */
	bool is_stale;
	const struct deny_plan *orphaned; /* set until the helper has said that it tidied up */
};

bool helper_is_needed(const struct deny_plan *plan);

/*
 * Forks the helper, without waiting for it. The caller must have one thread. The job's descriptors
 * stay the caller's.
 */
int helper_start(const struct helper_job *job, struct helper *helper);

/*
 * Passes one report to `handle`. Closes `helper->fd` once the helper is done. If it has failed or
 * died, says why: the container must then be ended. `handle` may be NULL.
 */
int helper_read(struct helper *helper, denial_handler *handle, void *context);

/*
 * After the container has ended: passes on the last reports, until the workspace is clean. If the
 * helper has died, a watchdog sweeps.
 */
int helper_finish(struct helper *helper, denial_handler *handle, void *context);

enum settle_kind {
	SETTLE_CHANGES,
	SETTLE_AND_CHECK_PLAN,
};

struct settling {
	enum settle_kind kind;
	pid_t ended_command; /* its init, whose refusals are then reported; or 0 */
	bool may_renew; /* so tell the jobs' refusals, which the next tree's helper will not have */
};

/*
 * For a named sandbox. The helper is to act on every change so far: before a command, on the
 * host's, and after it, on the command's. The first function's result, even a failure, is for the
 * second, which waits, passes on what the helper moved aside, and returns whether the plan is
 * stale.
 */
int helper_ask_to_settle(int helper_fd, struct settling settling);
int helper_hear_settled(int answer_fd, denial_handler *handle, void *context);
