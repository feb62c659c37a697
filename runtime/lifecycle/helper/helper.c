/* The runtime's side of the helper. */
#include "lifecycle/helper/helper.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/interlock.h"
#include "base/map.h"
#include "base/text.h"
#include "deny/match/presence.h"
#include "lifecycle/helper/process.h"
#include "lifecycle/resume.h"
#include "lifecycle/watchdog.h"

#define CONNECT_REPORTS_MAX 1000U

bool helper_is_needed(const struct deny_plan *plan)
{
	const struct agent_policy *agent = &plan->config->agent;

	list_each(mount, &plan->mounts)
		if (mount->mechanism == DENY_VIEW || mount->mechanism == DENY_RESERVATION)
			return true;
	return plan->holds || agent->network.enabled || plan->directories.count > 0;
}

int helper_start(const struct helper_job *job, struct helper *helper)
{
	sigset_t all, saved;
	int ends[2];

	TRY(job->named && job->named->session.fds.count > 0
		    ? interlock_adopt(job->named->session.fds.items + SESSION_FD_INTERLOCK)
		    : interlock_open());
	TRY(channel_open(ends));
	auto_close int runtime_fd = ends[0], helper_fd = ends[1];
	auto_close int presence_fd = presence_announce(job->plan);
	/* A Ctrl-C must not reach the helper before it has left the caller's session. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &saved);
	pid_t pid = fork();
	if (pid == 0)
		helper_run(job, helper_fd, presence_fd);
	sigprocmask(SIG_SETMASK, &saved, NULL);
	if (pid < 0)
		return fail_errno("start the helper");
	resume_name(RESUMABLE_HELPER, (struct process_identity){ .pid = pid });
	*helper = (struct helper){ .pid = pid, .fd = fd_take(&runtime_fd), .orphaned = job->plan };
	return 0;
}

/*
 * Clients retry, so a command hears of each refused connection once. This is not left to the
 * helper, which may outlast many commands. Returns what to pass on, or NULL.
 */
static const struct denial *without_repeats(const struct denial *denial, struct bytes text)
{
	static const struct denial last = { .operation = "connect",
					    .target = "more hosts",
					    .source = "too many denials to report each" };
	static struct arena arena;
	static struct map heard;

	if (denial->is_allowed || !text_equal(denial->operation, "connect"))
		return denial;
	if (heard.count > CONNECT_REPORTS_MAX || map_get(&heard, text.data, text.size))
		return NULL;
	char *key = arena_copy(&arena, text.data, text.size);
	map_put(&heard, key, text.size, key);
	return heard.count > CONNECT_REPORTS_MAX ? &last : denial;
}

static int pass_on(struct channel_message *message, denial_handler *handle, void *context)
{
	auto_arena struct arena arena = { 0 };
	struct denial denial;

	if (message->type != MESSAGE_DENIAL)
		return channel_out_of_turn(message);
	const struct bytes text = { message->payload, message->size };
	TRY(denial_parse(&arena, text, &denial));
	const struct denial *news = without_repeats(&denial, text);
	if (handle && news)
		handle(news, context);
	return 0;
}

int helper_read(struct helper *helper, denial_handler *handle, void *context)
{
	struct channel_message message;

	int r = channel_receive(helper->fd, &message);
	if (r == -EAGAIN)
		return 0; /* another command of a named sandbox took the report */
	if (r == 0 && message.type == MESSAGE_DONE && message.fds.count == INTERLOCK_FDS)
		r = interlock_adopt(message.fds.items);
	channel_fds_close(&message.fds);
	if (r == -ECONNRESET) {
		fd_close(&helper->fd);
		return fail(r, "helper: the process that guards the sandbox has died");
	}
	if (r == 0 && message.type == MESSAGE_DONE) {
		helper->orphaned = NULL;
		fd_close(&helper->fd);
	} else if (r == 0 && message.type == MESSAGE_STALE) {
		helper->is_stale = true;
	} else if (r == 0) {
		r = pass_on(&message, handle, context);
	}
	return r < 0 ? fail_within(r, "helper") : 0;
}

static int hear_out(struct helper *helper, denial_handler *handle, void *context)
{
	int result = 0;

	while (helper->fd >= 0) {
		if (result == 0) /* it would overwrite the recorded failure */
			resume_await(helper->fd, -1);
		result = last_failure(result, helper_read(helper, handle, context));
	}
	return result;
}

static int replace_helper(const struct deny_plan *plan, denial_handler *handle, void *context)
{
	CLEANUP(watchdog_dismiss) struct watchdog watchdog = { 0 };
	int ends[2];

	TRY(channel_open(ends));
	const struct watchdog_duty duty = {
		.is_due = true, .pidfd = -1, .plan = plan, .held_fd = -1, .report_fd = ends[1]
	};
	int r = watchdog_start(&duty, &watchdog);
	fd_close(&ends[1]);
	int heard =
		r < 0 ? r : hear_out(&(struct helper){ .fd = fd_take(&ends[0]) }, handle, context);
	fd_close(&ends[0]);
	return heard;
}

int helper_finish(struct helper *helper, denial_handler *handle, void *context)
{
	int result = hear_out(helper, handle, context);

	if (!helper->orphaned)
		return result;
	waitpid(helper->pid, NULL,
		0); /* its channel closes before its reserved directories are let go */
	return last_failure(result, replace_helper(helper->orphaned, handle, context));
}

int helper_ask_to_settle(int helper_fd, struct settling settling)
{
	return channel_ask(helper_fd, MESSAGE_SETTLE, &settling, sizeof(settling), NULL);
}

int helper_hear_settled(int answer_fd, denial_handler *handle, void *context)
{
	struct helper answerer = { .fd = TRY(answer_fd) };

	TRY(hear_out(&answerer, handle, context));
	return answerer.is_stale;
}
