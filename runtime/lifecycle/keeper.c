/* The runtime's side of the keeper. */
#include "lifecycle/keeper.h"

#include <signal.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "deny/placeholder.h"
#include "lifecycle/keeper_process.h"

bool keeper_is_needed(const struct deny_plan *plan)
{
	const struct agent_policy *agent = &plan->config->agent;

	list_each(mount, &plan->mounts)
		if (mount->mechanism == DENY_VIEW || mount->mechanism == DENY_PLACEHOLDER)
			return true;
	return agent->network.enabled || plan->directories.count > 0;
}

int keeper_start(const struct keeper_job *job, struct keeper *keeper)
{
	sigset_t all, saved;
	int ends[2];

	TRY(channel_open(ends));
	auto_close int runtime_fd = ends[0], keeper_fd = ends[1];
	/* A Ctrl-C must not reach the keeper before it has left the caller's session. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &saved);
	pid_t pid = fork();
	if (pid == 0)
		keeper_run(job, keeper_fd);
	sigprocmask(SIG_SETMASK, &saved, NULL);
	if (pid < 0)
		return fail_errno("start the keeper");
	*keeper = (struct keeper){ .pid = pid, .fd = fd_take(&runtime_fd), .orphaned = job->plan };
	return 0;
}

static int pass_on(struct channel_message *message, denial_handler *handle, void *context)
{
	auto_arena struct arena arena = { 0 };
	struct denial denial;

	if (message->type != KEEPER_MESSAGE_DENIAL)
		return fail(EPROTO, "received message %u out of turn", message->type);
	TRY(denial_parse(&arena, (struct bytes){ message->payload, message->size }, &denial));
	if (handle)
		handle(&denial, context);
	return 0;
}

int keeper_read(struct keeper *keeper, denial_handler *handle, void *context)
{
	struct channel_message message;

	int r = channel_receive(keeper->fd, &message);
	if (r == -EAGAIN)
		return 0; /* another command of a kept sandbox took the report */
	channel_fds_close(&message.fds);
	if (r == -ECONNRESET) {
		fd_close(&keeper->fd);
		return fail(r, "keeper: the process that guards the sandbox has died");
	}
	if (r == 0 && message.type == KEEPER_MESSAGE_DONE) {
		keeper->orphaned = NULL;
		fd_close(&keeper->fd);
	} else if (r == 0) {
		r = pass_on(&message, handle, context);
	}
	return r < 0 ? fail_within(r, "keeper") : 0;
}

int keeper_finish(struct keeper *keeper, denial_handler *handle, void *context)
{
	int result = 0;

	while (keeper->fd >= 0)
		result = last_failure(result, keeper_read(keeper, handle, context));
	if (keeper->orphaned)
		placeholders_remove(keeper->orphaned);
	return result;
}

int keeper_settle(const struct keeper *keeper, denial_handler *handle, void *context)
{
	int ends[2];

	if (keeper->fd < 0)
		return 0;
	TRY(channel_open(ends));
	struct keeper answerer = { .fd = ends[0] };
	/* If this fails, the answer ends at once, as it does if the keeper dies later. */
	channel_send(keeper->fd, KEEPER_MESSAGE_SETTLE, NULL, 0,
		     &(struct channel_fds){ { ends[1] }, 1 });
	fd_close(&ends[1]);
	return keeper_finish(&answerer, handle, context);
}
