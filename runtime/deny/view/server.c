/* The helper's part: it takes the views over, and runs the loop that answers the kernel. */
#include "deny/view/server.h"

#include <linux/openat2.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/procfs.h"
#include "base/rooted.h"
#include "base/text.h"
#include "base/thread.h"
#include "deny/view/binds.h"
#include "deny/view/cache.h"
#include "deny/view/caller.h"
#include "deny/view/locks.h"
#include "deny/view/replay.h"
#include "deny/view/roots.h"

#define TRANSFER_THREADS 8
#define HANDLE_BUDGET_MIN 8
#define HANDLE_BUDGET_MAX 65536

/* Requests come in bursts, and waking from sleep costs more than answering one. */
#define SPIN_NANOSECONDS 50000
#define SPIN_REST_MAX 256
/* How often a busy server turns to events, and an idle one to the requests that it has put off. */
#define CHORES_NANOSECONDS 1000000
#define RETRY_MILLISECONDS 10
/* A notice waits for locks that the container can hold, and the watcher must not wait for ever. */
#define SETTLE_WAIT_SECONDS 2

struct held_request {
	struct held_request *next;
	struct fuse_in_header header; /* and the rest of the request */
};

/* A helper has one, and never takes it apart. */
static struct server the_server;

static void sleep_until_needed(struct server *server)
{
	struct pollfd sources[] = { { server->device_fd, POLLIN },
				    { server->events_fd, POLLIN },
				    { server->wake_fd, POLLIN } };
	bool owes_answers = !TAILQ_EMPTY(&server->waiters) || server->prefetch.held_count > 0 ||
			    !LIST_EMPTY(&server->binds);

	int ready = poll(sources, ARRAY_SIZE(sources), owes_answers ? RETRY_MILLISECONDS : -1);

	server->chores_due |= ready == 0 || sources[1].revents || sources[2].revents;
}

/* Spinning fails where the caller needs this processor, so each failure in a row doubles a rest. */
struct spinner {
	unsigned rest, next_rest; /* in waits */
};

/* Returns the size of a request, or -EAGAIN after a sleep. */
static ssize_t receive(struct server *server, char *request, struct spinner *spinner)
{
	ssize_t size = SYSTEM(read(server->device_fd, request, REQUEST_SIZE_MAX));

	if (size == -EAGAIN && server->chores_due)
		return size;
	if (size == -EAGAIN && spinner->rest > 0) {
		spinner->rest--;
	} else if (size == -EAGAIN) {
		int64_t deadline = clock_ns(CLOCK_MONOTONIC) + SPIN_NANOSECONDS;
		bool in_time;

		do {
			size = SYSTEM(read(server->device_fd, request, REQUEST_SIZE_MAX));
			in_time = clock_ns(CLOCK_MONOTONIC) < deadline;
		} while (size == -EAGAIN && in_time && !server->chores_due);
		spinner->rest = in_time ? 0 : spinner->next_rest;
		spinner->next_rest = in_time ? spinner->next_rest / 2
					     : MIN(2 * spinner->next_rest + 1, SPIN_REST_MAX);
	}
	if (size == -EAGAIN && !server->chores_due)
		sleep_until_needed(server);
	return size;
}

void server_wake(struct server *server)
{
	server->chores_due = true;
	eventfd_write(server->wake_fd, 1);
}

bool server_read_thread(const struct server *server, uint32_t thread, const char *file, char *text,
			size_t size)
{
	auto_arena struct arena arena = { 0 };
	auto_close int fd =
		rooted_openat2(server->proc_fd, arena_printf(&arena, "%u/%s", thread, file),
			       O_RDONLY | O_NONBLOCK, RESOLVE_NO_SYMLINKS);

	return fd >= 0 && read(fd, text, size) > 0;
}

bool server_thread_is(const struct server *server, uint32_t thread, const char *name)
{
	char own[32] = { 0 };

	return server_read_thread(server, thread, "comm", own, sizeof(own) - 1) &&
	       text_after(own, name);
}

pid_t server_command(const struct server *server)
{
	const pid_t top = procfs_command_of(server->proc_fd, (pid_t)server->thread);

	return server_thread_is(server, (uint32_t)top, "paddock\n") ? top : 0;
}

char *server_hub_path(const struct server *server, const struct node *directory)
{
	auto_path struct path path = { 0 };
	char *text;

	if (path_build(directory, NULL, &path) < 0 ||
	    asprintf(&text, "%td/%s", path.root - server->roots, path.relative) < 0)
		return NULL;
	return text;
}

/* False if the request has to wait. */
static bool try_request(struct server *server, struct fuse_in_header *request)
{
	if ((request->pid && binds_delay(server, request)) || replay_delays(server, request))
		return false;
	server->thread = request->pid;
	if (!replay_answer(server, request) && !hub_answer(server, request))
		session_handle(server->session, request, request->len);
	return true;
}

static void take_request(struct server *server, struct fuse_in_header *request)
{
	if (try_request(server, request))
		return;

	struct held_request *held = record_new(sizeof(*held) + request->len);
	memcpy((char *)held + offsetof(struct held_request, header), request, request->len);
	*server->held_end = held;
	server->held_end = &held->next;
}

static void retry_held(struct server *server)
{
	struct held_request **link = &server->held;

	while (*link) {
		struct held_request *held = *link;
		if (try_request(server, &held->header)) {
			*link = held->next;
			free(held);
		} else {
			link = &held->next;
		}
	}
	server->held_end = link;
}

static void do_chores(struct server *server)
{
	eventfd_t calls;

	server->chores_due = false;
	eventfd_read(server->wake_fd, &calls);
	bool is_awaited = atomic_exchange(&server->is_awaited, false);
	cache_follow_events(server);
	if (is_awaited)
		replay_add_marker(server);
	binds_tidy(server, is_awaited);
	retry_held(server);
	replay_advance(server);
	locks_retry(server);
	prefetch_release(server, NULL);
}

/* Returns only on failure, such as an abort of the connection. */
static int answer_requests(struct server *server, char *request)
{
	struct spinner spinner = { 0 };

	for (int64_t last_chores = clock_ns(CLOCK_MONOTONIC);;) {
		ssize_t size = receive(server, request, &spinner);
		if (size > 0)
			take_request(server, (struct fuse_in_header *)(void *)request);
		else if (size != -EAGAIN && size != -EINTR &&
			 size != -ENOENT /* it was withdrawn */)
			return fail_code((int)size, "read a request to a view");

		int64_t now = clock_ns(CLOCK_MONOTONIC);
		if (server->chores_due || now - last_chores > CHORES_NANOSECONDS) {
			do_chores(server);
			last_chores = now;
		}
	}
}

void server_give_up(const struct server *server, int result)
{
	server->helper.report_failure(server->helper.report_fd, result);
	_exit(1);
}

NORETURN static void *serve(void *argument)
{
	struct server *server = argument;
	char *request = record_new(REQUEST_SIZE_MAX);

	int r = server->session ? caller_prepare(server) : 0;
	server_give_up(server, r < 0 ? r : answer_requests(server, request));
}

int handover_open_device(void)
{
	int fd = open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? fail_errno("open /dev/fuse") : fd;
}

static int receive_file_system(struct server *server)
{
	CLEANUP(channel_fds_close) struct channel_fds fds = { 0 };
	int container_fd = server->helper.container_fd;

	server->device_fd = TRY(handover_open_device());
	TRY(channel_send(container_fd, MESSAGE_FUSE_DEVICE, NULL, 0,
			 &(struct channel_fds){ { server->device_fd }, 1 }));
	server->notice_fd = TRY(handover_open_device());
	TRY(channel_expect(container_fd, MESSAGE_FUSE_MOUNT, &server->caller,
			   sizeof(server->caller), &fds));
	if (fds.count == 0)
		return fail(EPROTO, "received no file system for the views");
	if (ioctl(server->notice_fd, FUSE_DEV_IOC_CLONE, &server->device_fd) < 0)
		return fail_errno("clone the FUSE device");

	server->views_fd = fd_take(&fds.items[0]);
	server->proc_fd = fds.count > 1 ? fd_take(&fds.items[1]) : -1;
	server->mounted_by = server->caller;
	work_queue_init_apart(&server->prefetch.work_queue, &server->views_fd, 1);
	work_queue_init_apart(&server->notices, (int[]){ server->notice_fd, server->wake_fd }, 2);
	replay_prepare(server);
	return 0;
}

/* Open files get half of what the roots leave. The rest is for locks and for passing needs. */
static size_t budget_handles(size_t root_count)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	rlim_t spare = limit.rlim_max - MIN(limit.rlim_max, root_count);
	return MIN(MAX(spare / 2, HANDLE_BUDGET_MIN), HANDLE_BUDGET_MAX);
}

static int prepare_views(struct server *server, const view_list *views)
{
	struct fuse_lowlevel_ops operations = { 0 };

	server->handle_budget = budget_handles(views->count);
	TRY(roots_receive(server, views));
	cache_prepare(server);
	binds_prepare(server);
	attributes_install(&operations);
	content_install(&operations);
	locks_install(&operations);
	lookup_install(&operations);
	naming_install(&operations);
	return session_new(&operations, server, server->device_fd, &server->session);
}

/*
 * Runs on a thread of its own, whose descriptors and confinement pass to the views' threads. The
 * helper's other threads never hold the device, so they may wait on a view: see
 * work_queue_init_apart().
 */
static int start(void *argument)
{
	struct server *server = argument;
	const struct view_helper *helper = &server->helper;
	const int kept[] = {
		helper->container_fd, helper->report_fd,	helper->adoption->event_fd,
		helper->namespace_fd, helper->root_fd,		server->wake_fd,
		log_descriptor(),     helper->holding->store.fd
	};
	auto_arena struct arena arena = { 0 };
	view_list views = handover_views(&arena, server->plan);

	TRY(thread_keep_descriptors(kept, ARRAY_SIZE(kept)));
	TRY(receive_file_system(server));
	if (views.count > 0 || server->plan->holds)
		TRY(prepare_views(server, &views));
	close(helper->container_fd);
	TRY(helper->confine(server->plan, server->views_fd, server->proc_fd,
			    server_store(server)->fd));

	int code = thread_start(serve, server);
	return code ? fail_code(code, "start the views' thread") : 0;
}

int view_serve(const struct deny_plan *plan, const struct view_helper *helper)
{
	struct server *server = &the_server;

	if (!view_is_needed(plan))
		return 0;
	*server = (struct server){
		.plan = plan,
		.helper = *helper,
		.answer = record_new(REQUEST_SIZE_MAX),
		.nodes.on_free = cache_unwatch,
		.handles = TAILQ_HEAD_INITIALIZER(server->handles),
		.waiters = TAILQ_HEAD_INITIALIZER(server->waiters),
		.held_end = &server->held,
		.events_fd = -1,
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	if (server->wake_fd < 0)
		return fail_errno("create an event descriptor");
	sem_init(&server->settled, 0, 0);
	work_queue_init(&server->transfers, TRANSFER_THREADS);
	for (size_t i = 0; i < CURSORS_MAX; i++)
		server->cursors[i].fd = -1;
	return thread_run(start, server);
}

void view_settle(void)
{
	struct timespec deadline;

	if (!the_server.session)
		return;
	while (sem_trywait(&the_server.settled) == 0)
		continue; /* the answer to a call that gave up */
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += SETTLE_WAIT_SECONDS;
	the_server.is_awaited = true;
	server_wake(&the_server);
	sem_clockwait(&the_server.settled, CLOCK_MONOTONIC, &deadline);
}
