#include "lifecycle/keeper_process.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "deny/apply.h"
#include "deny/placeholder.h"

struct keeper_process {
	struct arena arena;
	const struct keeper_job *job;
	int runtime_fd;
	struct channel_fds tree;
	LIST(int) placeholders;
};

static int detach(struct keeper_process *keeper)
{
	const struct keeper_job *job = keeper->job;
	const int kept[] = { keeper->runtime_fd, job->container_fd, job->container_pidfd,
			     log_descriptor() };

	if (setsid() < 0 || chdir("/") < 0)
		return fail_errno("leave the caller's session");
	prctl(PR_SET_NAME, "paddock-keeper");
	umask(0);
	TRY(fd_detach_stdio());
	return fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept));
}

static int receive_tree(struct keeper_process *keeper)
{
	return channel_expect(keeper->job->container_fd, DENY_MESSAGE_TREE, NULL, 0, &keeper->tree);
}

static int receive_rest(struct keeper_process *keeper)
{
	for (;;) {
		struct channel_message message;
		int r = channel_receive(keeper->job->container_fd, &message);
		if (r < 0)
			return r == -ECONNRESET ? 0 : r;
		if (message.type != DENY_MESSAGE_PLACEHOLDER || message.fds.count != 1)
			return fail(EPROTO, "received message %u out of turn", message.type);
		list_push(&keeper->arena, &keeper->placeholders, message.fds.items[0]);
	}
}

static int (*const steps[])(struct keeper_process *) = {
	detach,
	receive_tree,
	receive_rest,
};

static void remove_placeholders(struct keeper_process *keeper)
{
	list_each(fd, &keeper->placeholders)
		fd_close(fd);
	list_each(mount, &keeper->job->plan->mounts)
		if (mount->mechanism == DENY_PLACEHOLDER)
			placeholder_remove(mount->host_path);
}

void keeper_run(const struct keeper_job *job, int runtime_fd)
{
	struct keeper_process keeper = { .job = job, .runtime_fd = runtime_fd };
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && r == 0; i++)
		r = steps[i](&keeper);
	/* A first process that fails closes the channel, and tells the runtime why itself. */
	if (r == -ECONNRESET)
		r = 0;
	if (r < 0)
		process_signal(job->container_pidfd, SIGKILL);
	process_await_end(job->container_pidfd, -1);
	remove_placeholders(&keeper);
	if (r < 0)
		channel_send_failure(runtime_fd, r);
	else
		channel_send(runtime_fd, KEEPER_MESSAGE_DONE, NULL, 0, NULL);
	_exit(r < 0);
}
