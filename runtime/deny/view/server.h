/*
 * The state of a container's views, and the modules that share it. One thread answers every
 * request and owns all of it, so nothing is locked; what may be slow goes to a work queue
 * (work_queue.h).
 *
 * A refusal or an absent file is an answer rather than a failure, so these functions return a
 * negative errno and record no message.
 */
#pragma once

#include <semaphore.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/error.h"
#include "base/fd.h"
#include "deny/masks/served_mask.h"
#include "deny/view.h"
#include "deny/view/handover.h"
#include "deny/view/libfuse.h"
#include "deny/view/node.h"
#include "deny/view/prefetch.h"
#include "deny/view/work_queue.h"

#define CURSORS_MAX 16
#define FOR_EVER_SECONDS INT32_MAX

/* A directory that is being listed. The kernel does not say when it opens or closes one. */
struct cursor {
	int fd;
	struct identity identity;
	off_t end; /* the offset after the last entry, or 0 until that is known */
};

#define OWN_NAMES_MAX 64

/* See replay.h. */
struct replays {
	struct work_queue work_queue;
	TAILQ_HEAD(replay_queue, replay) queue;
	size_t count;
	uint32_t thread; /* the number by which requests name the work queue's, once `is_greeted` */
	_Atomic bool is_greeted;
	uint64_t
		own[OWN_NAMES_MAX]; /* digests of the names that the container changed this round */
	size_t own_count;
};

/* See masks.h. */
struct served_masks {
	struct arena arena;
	LIST(struct served_mask) list;
	struct arena table_arena;
	struct bytes table; /* /proc/PID/mountinfo, of the thread that was last refused */
	uint32_t table_thread;
};

struct server {
	const struct deny_plan *plan;
	struct view_helper helper;

	int device_fd;
	int notice_fd;	 /* a second device, for threads that must not hold the first */
	int views_fd;	 /* the hub */
	int proc_fd;	 /* the container's, by whose numbers requests name their threads */
	uint32_t thread; /* whose request is being answered */
	struct fuse_session *session;
	char *answer; /* REQUEST_SIZE_MAX bytes in which to build one */
	struct work_queue notices, transfers;
	struct prefetch prefetch;
	struct replays replays;
	struct served_masks masks;
	struct work_queue attacher, detacher;
	LIST_HEAD(, bind) binds;
	struct held_request *held, **held_end;

	struct root *roots;
	size_t root_count; /* of those that were handed over; the late ones follow */
	uint32_t device;   /* whose files keep their inode numbers */
	struct nodes nodes;
	struct cursor cursors[CURSORS_MAX];
	size_t next_cursor;
	unsigned credit; /* how many more listed files get their attributes */

	struct handover mounted_by;
	struct handover caller;	  /* whom the thread acts as */
	struct handover stranger; /* shown for an owner whom the container has no number for */

	TAILQ_HEAD(, handle) handles; /* those that hold a descriptor, longest unused first */
	size_t handle_count, handle_budget;
	TAILQ_HEAD(, waiter) waiters; /* for locks */

	int events_fd;
	struct map watches; /* directories, by their watch */
	uint32_t round, rules_due;
	int wake_fd;
	_Atomic bool is_awaited; /* by view_settle() */
	sem_t settled;
	_Atomic bool chores_due; /* events, or requests that were put off, need attention now */
};

static inline struct node *node_of(fuse_ino_t id)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel holds these numbers */
	return (struct node *)(uintptr_t)id;
}

/* The numbers of the hub and of the shown files are odd. */
static inline bool is_node(fuse_ino_t id)
{
	return id % 2 == 0;
}

static inline fuse_ino_t id_of(const struct node *node)
{
	return (uintptr_t)node;
}

static inline struct server *server_of(fuse_req_t request)
{
	return libfuse.fuse_req_userdata(request);
}

static inline const struct held_store *server_store(const struct server *server)
{
	return &server->helper.holding->store;
}

/* The result of a system call, or its errno made negative. */
#define SYSTEM(call)                                     \
	({                                               \
		__auto_type made_ = (call);              \
		made_ < 0 ? error_result(errno) : made_; \
	})

/* Ends the helper, and so the container, rather than leave it waiting or answer it wrongly. */
NORETURN void server_give_up(const struct server *server, int result);

/* From any thread: has the server do its chores. */
void server_wake(struct server *server);

/* Reads the start of a file of a container's thread in /proc. Returns whether it could. */
bool server_read_thread(const struct server *server, uint32_t thread, const char *file, char *text,
			size_t size);

/* Whether its name, with a newline after it, starts with `name`. */
bool server_thread_is(const struct server *server, uint32_t thread, const char *name);

/* The init of the named sandbox's command whose request is being answered, or 0 for a job. */
pid_t server_command(const struct server *server);

/* Where a directory lies below the hub, for free(). NULL if it has no path. */
char *server_hub_path(const struct server *server, const struct node *directory);

/* Answers the request if it is for the hub or a shown file, which are no nodes. */
bool hub_answer(struct server *server, const struct fuse_in_header *request);

/* Answers a request to open a file. False if it has to wait for a lease instead. */
bool content_try_open(fuse_req_t request, struct node *node, struct fuse_file_info file);

/* Each of these files answers a group of requests, and adds its handlers to the table. */
void attributes_install(struct fuse_lowlevel_ops *operations);
void content_install(struct fuse_lowlevel_ops *operations);
void locks_install(struct fuse_lowlevel_ops *operations);
void lookup_install(struct fuse_lowlevel_ops *operations);
void naming_install(struct fuse_lowlevel_ops *operations);
