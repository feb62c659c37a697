#include "lifecycle/helper/process.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/interlock.h"
#include "base/log.h"
#include "base/path.h"
#include "base/places.h"
#include "base/process.h"
#include "base/rooted.h"
#include "base/thread.h"
#include "deny/apply.h"
#include "deny/match/presence.h"
#include "deny/view.h"
#include "deny/watcher.h"
#include "egress/egress.h"
#include "lifecycle/helper/caches.h"
#include "lifecycle/helper/confine.h"
#include "lifecycle/helper/named.h"
#include "lifecycle/helper/refusals.h"
#include "lifecycle/helper/report.h"
#include "lifecycle/store.h"
#include "lifecycle/watchdog.h"

struct helper_process {
	struct arena arena;
	const struct helper_job *job;
	const struct deny_plan *plan;
	struct listener runtime;
	struct listener
		*asker; /* hears what the watcher moves: the runtime, or who asked to settle */
	int presence_fd;
	int directory_fd;	    /* the job's, or -1 */
	const char *session_grants; /* a named sandbox's file of them */
	struct watchdog watchdog;
	struct filter filter;
	struct channel_fds tree;
	struct thread proxy;
	struct proxy *egress;
	struct watcher watcher;
	struct named_helper named; /* used only if the job says so */
	struct helper_caches caches;
	struct refusals refusals;
	bool is_applied, is_watching, has_told_why;
};

static void report_refusal(const char *operation, const char *path, struct deny_verdict verdict,
			   pid_t command, void *context)
{
	struct helper_process *helper = context;
	auto_arena struct arena arena = { 0 };
	struct denial denial = change_policy_denial(&arena, helper->plan, operation, path, verdict);

	denial.is_jobs = helper->job->named && !command;
	if (helper->job->named)
		refusals_keep(&helper->refusals, command, &denial);
	else
		report_denial(&denial, &helper->runtime);
}

static void keep_masked(const char *path, const char *use, pid_t command, void *context)
{
	struct helper_process *helper = context;

	refusals_keep(&helper->refusals, helper->job->named ? command : 0,
		      &(struct denial){ .operation = DENIAL_MASKED,
					.target = path,
					.source = use,
					.is_jobs = helper->job->named && !command });
}

static void report_move(const struct denial *denial, void *context)
{
	report_denial(denial, ((struct helper_process *)context)->asker);
}

/* The report comes first, or a command that sees the container end would not wait for it. */
static void end_exposed(const char *message, void *context)
{
	struct helper_process *helper = context;

	report_failure(helper->runtime.fd, fail(EACCES, "%s", message));
	process_signal(helper->job->container_pidfd, SIGKILL);
	helper->has_told_why = true;
	if (helper->directory_fd >= 0)
		store_leave_warning(helper->directory_fd, message);
}

/* Every signal stays blocked, as it was at the fork: the helper ends when its container does. */
static int detach(struct helper_process *helper)
{
	const struct helper_job *job = helper->job;
	const int always[] = { helper->runtime.fd, job->container_fd,	job->container_pidfd,
			       job->inspector_fd,  helper->presence_fd, log_descriptor() };
	fd_list kept = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		list_push(&helper->arena, &kept, always[i]);
	for (size_t i = 0; i < INTERLOCK_FDS; i++)
		list_push(&helper->arena, &kept, interlock_fds()->items[i]);
	if (job->named)
		named_list_descriptors(&helper->arena, job->named, &kept);
	if (setsid() < 0 || chdir("/") < 0)
		return fail_errno("leave the caller's session");
	prctl(PR_SET_NAME, "paddock-helper");
	umask(0);
	TRY(fd_detach_stdio());
	return fd_close_others(STDERR_FILENO + 1, kept.items, kept.count);
}

static int prepare_named(struct helper_process *helper)
{
	if (!helper->job->named)
		return 0;
	helper->session_grants =
		place_session_grants(&helper->arena, path_name(helper->job->directory));
	return named_prepare(&helper->named);
}

/* With no runtime to do it, a watchdog ends the container and sweeps if the helper dies. */
static int start_watchdog(struct helper_process *helper)
{
	const struct watchdog_duty duty = { .pidfd = helper->job->container_pidfd,
					    .plan = helper->plan,
					    .held_fd = helper->presence_fd,
					    .report_fd = -1 };

	return helper->job->detached ? watchdog_start(&duty, &helper->watchdog) : 0;
}

static int prepare_for_exposure(struct helper_process *helper)
{
	const char *directory = helper->job->directory;

	helper->directory_fd = directory ? open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	return interlock_join();
}

static int hold_reservations(struct helper_process *helper)
{
	return watcher_reserve(&helper->watcher, helper->plan);
}

/* The container waits for this before it mounts on a reservation, and before its program runs. */
static int release_container(struct helper_process *helper)
{
	int r = channel_send(helper->job->container_fd, MESSAGE_PROCEED, NULL, 0, NULL);
	return r == -EPIPE ? -ECONNRESET : r;
}

static int prepare_filter(struct helper_process *helper)
{
	return helper_prepare_filter(&helper->arena, &helper->filter);
}

static int receive_tree(struct helper_process *helper)
{
	bool has_users = config_namespace(helper->plan->config, CLONE_NEWUSER) != NULL;

	TRY(channel_expect(helper->job->container_fd, MESSAGE_TREE, NULL, 0, &helper->tree));
	if (helper->tree.count != DENY_FD_USER_NAMESPACE + (size_t)has_users)
		return fail(EPROTO, "received %zu descriptors of the mount tree",
			    helper->tree.count);
	/* EINVAL says that the container has joined the one that we are in. */
	if (has_users && setns(helper->tree.items[DENY_FD_USER_NAMESPACE], CLONE_NEWUSER) < 0 &&
	    errno != EINVAL)
		return fail_errno("join the container's user namespace");
	return 0;
}

static int hold_caches(struct helper_process *helper)
{
	helper->caches.agent = &helper->plan->config->agent;
	return helper_caches_hold(&helper->caches, &helper->tree, helper->job->named);
}

static int confine(struct helper_process *helper)
{
	prctl(PR_SET_DUMPABLE, 0);
	return helper_confine(helper->plan, &helper->filter);
}

static int prepare_watcher(struct helper_process *helper)
{
	return watcher_prepare(&helper->watcher, helper->plan, helper->job->named, report_move,
			       end_exposed, helper);
}

static int serve_views(struct helper_process *helper)
{
	return view_serve(helper->plan,
			  &(struct view_helper){
				  .container_fd = helper->job->container_fd,
				  .namespace_fd = helper->tree.items[DENY_FD_MOUNT_NAMESPACE],
				  .root_fd = helper->tree.items[DENY_FD_ROOT],
				  .adoption = &helper->watcher.adoption,
				  .holding = &helper->watcher.holding,
				  .confine = helper_confine_views,
				  .refused = report_refusal,
				  .masked = keep_masked,
				  .report_failure = report_failure,
				  .report_fd = helper->runtime.fd,
				  .context = helper,
			  });
}

static int serve_network(void *context)
{
	struct helper_process *helper = context;
	int pidfd = helper->job->container_pidfd;

	int r = helper_confine_proxy();
	if (r == 0)
		r = egress_serve(helper->egress);
	if (r < 0)
		process_signal(pidfd, SIGKILL);
	return r;
}

static void begin_watching(struct helper_process *helper)
{
	if (!helper->is_watching)
		watcher_begin(&helper->watcher, &helper->tree);
	helper->is_watching = true;
}

static int answer_scan_race(struct helper_process *helper, const struct channel_message *message)
{
	enum deny_scan_race scan_race;

	memcpy(&scan_race, message->payload, sizeof(scan_race));
	begin_watching(helper);
	int r = watcher_rescan_until_stable(&helper->watcher, scan_race);
	if (r < 0) {
		channel_send_failure(helper->job->container_fd, r);
		return 0;
	}
	r = channel_send(helper->job->container_fd, MESSAGE_PROCEED, NULL, 0, NULL);
	return r == -EPIPE ? -ECONNRESET : r;
}

/* The first tree of a named sandbox looks in its own /proc for whose a connection is. */
static int admit_tree(struct helper_process *helper, struct channel_fds *sockets)
{
	const struct config *config = helper->plan->config;
	const struct bytes policy = egress_pack_policy(&helper->arena, &config->agent.network);
	const struct egress_tenant sole = { .inspector_fd = helper->job->inspector_fd,
					    .report = report_denial,
					    .context = &helper->runtime };
	bool is_named = helper->job->named;

	if (is_named && sockets->count == 0)
		return named_admit(&helper->named, NULL, policy);
	int proc_fd =
		is_named
			? TRY(rooted_open_literal(helper->tree.items[DENY_FD_ROOT], "proc", O_PATH))
			: -1;
	TRY(egress_prepare(config, sockets, proc_fd, helper->job->container_pidfd,
			   &helper->egress));
	return is_named ? named_admit(&helper->named, helper->egress, policy)
			: egress_admit(helper->egress, &sole, policy);
}

static int take_sockets(struct helper_process *helper, struct channel_message *message)
{
	int r = admit_tree(helper, &message->fds);

	if (!*message->payload)
		return r;
	if (r < 0) /* the container fails to start with this, so it is not said twice */
		channel_send_failure(helper->job->container_fd, r);
	else
		channel_send(helper->job->container_fd, MESSAGE_PROCEED, NULL, 0, NULL);
	return 0;
}

static int take_message(struct helper_process *helper, struct channel_message *message)
{
	if (message->type == MESSAGE_APPLIED && !helper->is_applied) {
		helper->is_applied = true;
		return 0;
	}
	if (message->type == MESSAGE_SCAN_RACE && helper->is_applied &&
	    message->size == sizeof(enum deny_scan_race))
		return answer_scan_race(helper, message);
	if (message->type != MESSAGE_SOCKETS || helper->egress ||
	    !helper->plan->config->agent.network.enabled)
		return channel_out_of_turn(message);
	return take_sockets(helper, message);
}

/* The channel closes before the container's program runs, which so never speaks on it. */
static int receive_rest(struct helper_process *helper)
{
	struct channel_message message;
	int r;

	while ((r = channel_receive(helper->job->container_fd, &message)) == 0)
		TRY(take_message(helper, &message));
	return r == -ECONNRESET ? 0 : r;
}

static int settle(struct helper_process *helper, struct settling settling, int answer_fd)
{
	const enum settle_kind kind = settling.kind;
	struct listener asker = { answer_fd };

	view_settle();
	if (settling.ended_command)
		refusals_hand_over(&helper->refusals, settling.ended_command, report_denial,
				   &asker);
	if (settling.ended_command || settling.may_renew)
		refusals_hand_over(&helper->refusals, 0, report_denial, &asker);
	helper->asker = &asker;
	int r = helper_caches_refresh(&helper->caches) ?: watcher_settle(&helper->watcher);
	helper->asker = &helper->runtime;
	if (r < 0)
		channel_send_failure(answer_fd, r);
	else if (kind == SETTLE_AND_CHECK_PLAN && named_is_stale(&helper->named))
		channel_send(answer_fd, MESSAGE_STALE, NULL, 0, NULL);
	if (!asker.is_stalled)
		channel_send(answer_fd, MESSAGE_DONE, NULL, 0,
			     kind == SETTLE_AND_CHECK_PLAN ? interlock_fds() : NULL);
	return r;
}

static int take_call(struct helper_process *helper, struct channel_message *call)
{
	struct settling settling;

	if (call->type != MESSAGE_SETTLE || call->fds.count != 1 ||
	    call->size != sizeof(settling)) {
		TRY(named_take_call(&helper->named, call));
		watchdog_set_swept(&helper->watchdog, helper->watcher.change_policy.is_idle);
		return 0;
	}
	memcpy(&settling, call->payload, sizeof(settling));
	return settle(helper, settling, call->fds.items[0]);
}

/* Returns whether there was one. Its server and its clients may all have gone. */
static int take_next_call(struct helper_process *helper)
{
	struct channel_message call;

	if (poll(&(struct pollfd){ helper->runtime.fd, POLLIN }, 1, 0) <= 0)
		return false;
	int r = channel_receive(helper->runtime.fd, &call);
	if (r == -ECONNRESET)
		return false;
	r = r < 0 ? r : take_call(helper, &call);
	channel_fds_close(&call.fds);
	return r < 0 ? r : true;
}

/* What the server said last tells whether it has ended in good order. */
static int watch_named(struct helper_process *helper)
{
	struct named_helper *named = &helper->named;

	while (TRY(
		watcher_run(&helper->watcher, helper->job->named->control_fd, named->events_fd))) {
		TRY(named_tend(named));
		TRY(take_next_call(helper));
	}
	while (TRY(take_next_call(helper)))
		;
	return 0;
}

/* A command that is over in a moment, and has sent nothing, costs no proxy. */
static int start_proxy(struct helper_process *helper)
{
	if (!helper->egress ||
	    !egress_await_use(helper->egress, helper->runtime.fd, WATCHER_DELAY_MS))
		return 0;
	return thread_begin(&helper->proxy, serve_network, helper);
}

static int watch(struct helper_process *helper)
{
	if (!helper->is_applied)
		return 0;
	begin_watching(helper);
	TRY(start_proxy(helper));
	return helper->job->named ? watch_named(helper)
				  : watcher_run(&helper->watcher, helper->job->container_pidfd, -1);
}

/* clang-format off */
static int (*const steps[])(struct helper_process *) = {
	detach,
	prepare_named,
	start_watchdog,
	hold_reservations,
	prepare_for_exposure,
	prepare_watcher, /* while the container builds its mount tree */
	release_container,
	prepare_filter,
	receive_tree,    /* joins a user namespace, which a process with threads cannot */
	hold_caches,
	confine,         /* before any thread, so that all inherit it */
	serve_views,
	receive_rest,
	watch,
};
/* clang-format on */

static int tidy_up(struct helper_process *helper)
{
	/* The sweep goes first: removing a reserved directory would make it read that directory
	 * again. */
	int result = helper->is_watching ? watcher_sweep(&helper->watcher) : 0;

	interlock_leave();
	watchdog_set_swept(&helper->watchdog, true);
	presence_withdraw(helper->presence_fd);
	watcher_unreserve(&helper->watcher);
	return result;
}

/* The rest is the container's, or the whole session's, and must wait for the end of that. */
static int finish(struct helper_process *helper)
{
	if (helper->job->cgroup)
		cgroup_sweep(helper->job->cgroup);
	watchdog_dismiss(&helper->watchdog);
	return thread_join(&helper->proxy);
}

static int end_life(struct helper_process *helper, bool has_failed)
{
	const struct helper_job *job = helper->job;
	bool ends_all = !job->named || named_stop(&helper->named, has_failed);

	if (ends_all && (has_failed || helper->named.is_serving))
		process_signal(job->container_pidfd, SIGKILL);
	if (ends_all)
		process_await_end(job->container_pidfd, -1);
	if (ends_all && helper->named.is_serving)
		unlink(helper->session_grants);
	/* A renewal that has failed ran no command, so whatever is new is not its doing. */
	helper->is_watching &= ends_all || helper->named.is_serving;
	int result = tidy_up(helper);
	if (!ends_all && helper->egress) {
		watcher_release(&helper->watcher);
		process_await_end(job->container_pidfd, -1);
	}
	return last_failure(result, finish(helper));
}

/* The container's mounts and our watches are torn down as we exit, when nobody waits any more. */
void helper_run(const struct helper_job *job, int runtime_fd, int presence_fd)
{
	static struct helper_process helper;
	int r = 0;

	helper = (struct helper_process){
		.job = job,
		.plan = job->plan,
		.runtime.fd = runtime_fd,
		.asker = &helper.runtime,
		.presence_fd = presence_fd,
		.named = { .job = job,
			   .watcher = &helper.watcher,
			   .tree = &helper.tree,
			   .runtime = &helper.runtime },
	};
	refusals_prepare(&helper.refusals);
	for (size_t i = 0; i < ARRAY_SIZE(steps) && r >= 0; i++)
		r = steps[i](&helper);
	/* A first process that fails closes the channel, and tells the runtime why itself. */
	if (r == -ECONNRESET)
		r = 0;
	if (r < 0 && !helper.has_told_why)
		report_failure(runtime_fd, r);
	int tidied = end_life(&helper, r < 0);
	if (!job->named)
		refusals_hand_over(&helper.refusals, 0, report_denial, &helper.runtime);
	if (tidied < 0)
		report_failure(runtime_fd, tidied);
	channel_send(runtime_fd, MESSAGE_DONE, NULL, 0, NULL);
	if (job->named)
		named_finish(&helper.named);
	egress_flush(helper.egress);
	_exit(r < 0 || tidied < 0);
}
