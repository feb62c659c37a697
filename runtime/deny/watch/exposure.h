/*
 * The kernel drops a mask when the host replaces the file under it, and a new file has
 * none. Until the helper has mounted one, the container can open the file: that time is the gap.
 * This finds out whether it may have done so.
 *
 * fanotify tells of each open in a directory that holds a denied file, but tells an ordinary user
 * nothing of who made it. So an open is laid at the container's door unless one of these clears it:
 *
 *   - It was of the file that had the mask.
 *   - The process that opened the file also changed the name, as an editor, git or `sed -i` does.
 *     fanotify shows that by merging the events of one process on one file.
 *   - The container was idle, or none of its threads has run since before the gap.
 *   - The kernel names the process, as it does for root, and that is one of the host's.
 *
 * For example, `echo x >.env` after an `rm` gives one event, "created, opened". A `cat .env` in
 * the gap adds a second, "opened", and the container is ended if anything in it has been awake.
 *
 * Opens are many, so they are read in batches. Each masked file also has a watch of its own, the
 * bell, which rings when it loses its name. From then until the verdict, nothing that the container
 * sends or prints is passed on: see base/interlock.h.
 *
 * Only the host can replace a masked file, or make one where the container cannot write. Any other
 * new file may be the container's own, so there the user is told and the container goes on.
 */
#pragma once

#include "base/changes.h"
#include "deny/watch/change_policy.h"

/* Ends the container at once. `message` says which secret the user must rotate. */
typedef void exposure_handler(const char *message, void *context);

struct exposure {
	struct change_policy *change_policy; /* NULL until it has begun */
	exposure_handler *end;		     /* gets the change policy's context */
	struct listening opens;
	struct changes bell;
	struct arena arena;
	struct map files;		  /* the denied ones, by path */
	LIST(struct guarded_file *) news; /* those with events that are still to be judged */
	uint64_t activity;		  /* a fingerprint from before any gap that is open */
	int64_t sample_due_ms, batch_due_ms;
	bool has_heard; /* of any open, since the last batch */
	bool is_asleep; /* the last two fingerprints were equal */
	bool has_ended_container;
};

#define EXPOSURE_NONE \
	((struct exposure){ .opens = LISTENING(MERGING_BY_FILE), .bell = CHANGES_NONE })

/* The entries for poll(2), of which one is readable when exposure_check() has something. */
#define EXPOSURE_EVENTS(exposure)                                                          \
	{ (exposure)->batch_due_ms ? -1 : (exposure)->opens.changes.fanotify_fd, POLLIN }, \
		CHANGES_EVENTS(&(exposure)->bell)

/* Listens to the plan's masked files and to their directories, and to the workspace's top. */
void exposure_begin(struct exposure *exposure, struct change_policy *change_policy,
		    exposure_handler *end);

/* Listens in one more directory. */
void exposure_listen(struct exposure *exposure, const char *path);

/* Listens to a file that the change policy has just checked, if it has a mask. */
int exposure_follow(struct exposure *exposure, const char *path);

/* Closes each gap that it has heard of. Fails if the container may have opened a secret in one. */
int exposure_check(struct exposure *exposure);

/* The same, and what is due by the clock. Sets `*due_ms` to the next such time, if that is sooner.
 */
int exposure_catch_up(struct exposure *exposure, int64_t *due_ms);

/* Between two commands: a name that the host has left free is from now on like any other. */
void exposure_forget_absent(struct exposure *exposure);

void exposure_close(struct exposure *exposure);
