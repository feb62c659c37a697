/*
 * What the helper does about one path that may have changed:
 *
 *   denied, and not masked                      mask it
 *   protected at the start, and now replaced    protect it again, if the host did it (planned.h)
 *   protected, and new                          hold it or move it aside, and report, unless it
 *                                               is harmless or the host's (author.h)
 *
 * Nothing tells the helper who made a new file, except that the container cannot have made one on
 * a read-only mount, or while it is idle.
 */
#pragma once

#include "deny/watch/capture.h"
#include "deny/watch/ledger.h"
#include "deny/watch/older.h"
#include "deny/watch/planned.h"
#include "spec/denial.h"

struct change_policy {
	struct repairer repairer;
	struct capturer *capturer;
	struct older_tree *older; /* the first of those that get its covers too */
	denial_handler *report;
	void *context;
	bool ended;	     /* the container has, so nothing needs a mount any more */
	bool is_idle;	     /* it runs no command, so whatever is new is the host's */
	bool overlays_stale; /* the host has changed a directory below an overlay */

	struct arena arena;
	bool has_views, concluding;
	bool is_inheriting; /* it judges what a sandbox that was killed has left */
	size_t moved;
	struct planned_paths planned;
	struct map closed;   /* the dotenv files in which a secret has been found since */
	struct map suspects; /* new protected paths that have been left in place so far */
	LIST(struct suspect *) waiting; /* those that are due to be moved, the earliest first */
	size_t waiting_done;
	struct ledger ledger; /* of the same */
};

/* What the caller should do next about a path. */
enum change_policy_advice {
	CHANGE_POLICY_NOTHING,
	CHANGE_POLICY_ENTER,	 /* what is below the directory needs guarding too */
	CHANGE_POLICY_ENTER_NEW, /* the same, even where no pattern reaches: no mount covers it */
	CHANGE_POLICY_WATCH_WRITES, /* the file was judged by its content, which may change */
};

/* For a change policy whose plan, `report` and `context` are set. */
void change_policy_prepare(struct change_policy *change_policy);

/* Returns a change_policy_advice. */
int change_policy_check(struct change_policy *change_policy, const char *path, bool is_directory);

/* Has a protected path checked in a moment, and again at the end. */
void change_policy_check_later(struct change_policy *change_policy, const char *path);

/* Does what was put off and is now due. Sets `*due_ms` to the next such time, if that is sooner. */
int change_policy_catch_up(struct change_policy *change_policy, int64_t *due_ms);

/* Once a command has ended and every change has been checked: judges each suspect as finished. */
int change_policy_conclude(struct change_policy *change_policy);

/* Once the container has ended: judges what was waiting when an earlier helper was killed. */
int change_policy_inherit(struct change_policy *change_policy);

/* A refusal by one of the plan's rules, with paths as short as the workspace makes them. */
struct denial change_policy_denial(struct arena *arena, const struct deny_plan *plan,
				   const char *operation, const char *path,
				   struct deny_verdict verdict);
