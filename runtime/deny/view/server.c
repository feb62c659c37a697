/* The keeper's part: it takes the views over, and runs the loop that answers the kernel. */
#include "deny/view/server.h"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/log.h"
#include "deny/view/cache.h"
#include "deny/view/caller.h"
#include "deny/view/host.h"
#include "deny/view/locks.h"

#define TRANSFER_THREADS 8
#define HANDLE_BUDGET_MIN 8
#define HANDLE_BUDGET_MAX 65536

/* Requests come in bursts, and waking from sleep costs more than answering one. */
#define SPIN_NANOSECONDS 50000
/* How often a busy server turns to events, and an idle one to those who wait for locks. */
#define CHORES_NANOSECONDS 1000000
#define LOCK_RETRY_MILLISECONDS 10

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void sleep_until_needed(struct server *server)
{
	struct pollfd sources[] = { { server->device_fd, POLLIN }, { server->events_fd, POLLIN } };

	poll(sources, ARRAY_SIZE(sources), server->waiters ? LOCK_RETRY_MILLISECONDS : -1);
	server->events_due = sources[1].revents != 0;
}

/* Returns once the last view is unmounted. */
static int answer_requests(struct server *server, char *request)
{
	int64_t last_request = now(), last_chores = last_request;

	for (;;) {
		if (server->events_due || now() - last_chores > CHORES_NANOSECONDS) {
			cache_follow_events(server);
			locks_retry(server);
			last_chores = now();
		}

		ssize_t size = read(server->device_fd, request, REQUEST_SIZE_MAX);
		if (size > 0) {
			session_handle(server->session, request, (size_t)size);
			last_request = now();
		} else if (errno != EAGAIN && errno != EINTR && errno != ENOENT) {
			return errno == ENODEV ? 0 : fail_errno("read a request to a view");
		} else if (now() - last_request < SPIN_NANOSECONDS) {
			sched_yield();
		} else {
			sleep_until_needed(server);
		}
	}
}

static void *serve(void *argument)
{
	struct server *server = argument;
	auto_free char *request = record_new(REQUEST_SIZE_MAX);

	cache_prepare(server);
	if (caller_prepare(server) < 0 || answer_requests(server, request) < 0) {
		log_error("%s", error_message());
		abort(); /* callers would wait for ever on a device that nobody reads */
	}
	return NULL;
}

static int enter_user_namespace(int namespace_fd)
{
	struct stat wanted, current;

	if (fstat(namespace_fd, &wanted) < 0 || stat("/proc/self/ns/user", &current) < 0)
		return fail_errno("examine the user namespaces");
	if (wanted.st_ino != current.st_ino && setns(namespace_fd, CLONE_NEWUSER) < 0)
		return fail_errno("enter the container's user namespace");
	return 0;
}

static int receive_device(struct server *server, int container_fd)
{
	CLEANUP(channel_fds_close) struct channel_fds fds = { 0 };

	TRY(channel_expect(container_fd, HANDOVER_DEVICE, &server->caller, sizeof(server->caller),
			   &fds));
	if (fds.count != 2)
		return fail(EPROTO, "received no FUSE device");
	TRY(enter_user_namespace(fds.items[1]));
	server->device_fd = fd_take(&fds.items[0]);
	return 0;
}

static int new_root_node(const struct root *root, struct node **node)
{
	struct statx status;
	int result = host_examine(root->fd, "", &status);

	if (result < 0)
		return fail_code(result, "examine %s", root->path);
	*node = node_new(&status);
	(*node)->root = root;
	return 0;
}

static int receive_roots(struct server *server, const view_list *views, int container_fd)
{
	server->roots = record_new(views->count * sizeof(struct root));
	while (server->root_count < views->count) {
		CLEANUP(channel_fds_close) struct channel_fds fds = { 0 };

		TRY(channel_expect(container_fd, HANDOVER_DIRECTORIES, NULL, 0, &fds));
		if (fds.count == 0 || fds.count > views->count - server->root_count)
			return fail(EPROTO, "received the wrong number of views");
		for (size_t i = 0; i < fds.count; i++) {
			struct root *root = &server->roots[server->root_count];

			root->path = views->items[server->root_count++]->path;
			root->fd = fd_take(&fds.items[i]);
			TRY(new_root_node(root, &root->node));
		}
	}
	server->top = server->roots[0].node;
	/* The hub borrows the first view's attributes, too. */
	return views->count == 1 ? 0 : new_root_node(&server->roots[0], &server->top);
}

/* Open files get half of what the roots leave. The rest is for locks, and for the keeper's others.
 */
static size_t budget_handles(size_t root_count)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	rlim_t spare = limit.rlim_max - MIN(limit.rlim_max, root_count);
	return MIN(MAX(spare / 2, HANDLE_BUDGET_MIN), HANDLE_BUDGET_MAX);
}

static int start(struct server *server, const view_list *views, int container_fd)
{
	struct fuse_lowlevel_ops operations = { 0 };

	attributes_install(&operations);
	content_install(&operations);
	locks_install(&operations);
	lookup_install(&operations);
	naming_install(&operations);

	/* What needs nothing from the container comes first, while that builds its mount tree. */
	TRY(session_new(&operations, server, &server->session));
	server->descriptors_fd = open("/proc/self/fd", O_PATH | O_CLOEXEC);
	if (server->descriptors_fd < 0)
		return fail_errno("open /proc/self/fd");
	TRY(receive_device(server, container_fd));
	TRY(session_connect(server->session, server->device_fd));
	TRY(receive_roots(server, views, container_fd));

	int code = thread_start(serve, server);
	return code ? fail_code(code, "start the views' thread") : 0;
}

int view_serve(const struct deny_plan *plan, int container_fd, struct adoption *adoption,
	       view_refusal_handler *refused, void *context)
{
	auto_arena struct arena arena = { 0 };
	view_list views = handover_views(&arena, plan);
	if (views.count == 0)
		return 0;

	static struct server server; /* one to a keeper, and never taken apart */
	server = (struct server){
		.plan = plan,
		.adoption = adoption,
		.refused = refused,
		.context = context,
		.device_fd = -1,
		.answer = record_new(REQUEST_SIZE_MAX),
		.nodes.on_free = cache_unwatch,
		.handles = TAILQ_HEAD_INITIALIZER(server.handles),
		.handle_budget = budget_handles(views.count),
	};
	lane_init(&server.notices, 1);
	lane_init(&server.transfers, TRANSFER_THREADS);
	for (size_t i = 0; i < CURSORS_MAX; i++)
		server.cursors[i].fd = -1;

	int result = start(&server, &views, container_fd);
	if (result < 0)
		fd_close(&server.device_fd);
	return result;
}
