#include "lifecycle/named/client.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inputs.h"
#include "base/log.h"
#include "egress/egress.h"
#include "lifecycle/foreground/supervise.h"
#include "lifecycle/resume.h"

/* The number changes with the messages. The user namespace maps one group. */
#define FORMAT "paddock named sandbox 7\ngid %u\n"
#define FORMAT_BYTES_MAX ((size_t)256 << 20)

void named_link_close(struct named_link *link)
{
	fd_close(&link->server_fd);
	fd_close(&link->helper_fd);
}

struct bytes named_format(struct arena *arena)
{
	return bytes_of(arena, arena_printf(arena, FORMAT, getegid()));
}

bool named_has_gone(int result)
{
	return result == -ENOENT || result == -ECONNREFUSED || result == -ECONNRESET ||
	       result == -EPIPE;
}

struct greeting {
	struct welcome welcome;
	int inputs_fd;
};

static void greeting_close(struct greeting *greeting)
{
	fd_close(&greeting->inputs_fd);
}

static int hear_welcome(struct named_link *link, struct greeting *greeting)
{
	auto_close_fds struct channel_fds fds = { 0 };

	TRY(resume_await(link->server_fd, -1));
	TRY(channel_expect(link->server_fd, MESSAGE_WELCOME, &greeting->welcome,
			   sizeof(greeting->welcome), &fds));
	if (fds.count != SERVER_FD_INPUTS + 1)
		return fail(EPROTO, "received a malformed welcome");
	resume_name(RESUMABLE_HELPER, greeting->welcome.helper);
	link->helper_fd = fd_take(&fds.items[SERVER_FD_HELPER]);
	greeting->inputs_fd = fd_take(&fds.items[SERVER_FD_INPUTS]);
	return 0;
}

/* It connects through the open directory, so that it is the sandbox whose format was compared. */
static int greet(const struct container *container, struct named_link *link,
		 struct greeting *greeting)
{
	struct arena *arena = container->arena;
	const struct bytes own = named_format(arena);
	struct bytes stored;

	TRY(file_read(arena, container->dir_fd, NAMED_FORMAT_FILE, FORMAT_BYTES_MAX, &stored));
	if (stored.size != own.size || memcmp(stored.data, own.data, own.size) != 0)
		return fail(EPROTO,
			    "the sandbox was started by another release, or in another group");
	resume_name_recorded(&container->record);
	auto_close int credential_fd = open(NAMED_CREDENTIAL, O_RDONLY | O_CLOEXEC);
	if (credential_fd < 0)
		return fail_errno("open " NAMED_CREDENTIAL);
	link->server_fd = TRY(channel_connect(
		arena_printf(arena, "/proc/self/fd/%d/" NAMED_SOCKET, container->dir_fd),
		SOCK_SEQPACKET));
	TRY(channel_send(link->server_fd, MESSAGE_JOIN, NULL, 0, ONE_FD(credential_fd)));
	return hear_welcome(link, greeting);
}

int named_connect(const struct container *container, struct named_link *link)
{
	CLEANUP(greeting_close) struct greeting greeting = { .inputs_fd = -1 };

	return greet(container, link, &greeting);
}

int named_await_welcome(const struct observer *observer, struct named_link *link)
{
	CLEANUP(greeting_close) struct greeting greeting = { .inputs_fd = -1 };

	TRY(hear_welcome(link, &greeting));
	TRY(helper_hear_settled(
		helper_ask_to_settle(link->helper_fd, (struct settling){ .kind = SETTLE_CHANGES }),
		observer->on_denial, observer->context));
	return 0;
}

/* The helper checks the workspace while this process checks the plan's other inputs. */
static int is_current(struct arena *arena, const struct named_request *request,
		      const struct observer *observer, const struct named_link *link,
		      const struct greeting *greeting)
{
	struct bytes inputs;

	const bool is_same = greeting->welcome.identity == request->identity;
	if (!is_same)
		log_debug("the plan is out of date: the policy or the options have changed");
	if (!is_same && !request->may_renew)
		return false;
	TRY(file_read_memory(arena, greeting->inputs_fd, &inputs));
	int answer_fd = helper_ask_to_settle(link->helper_fd,
					     (struct settling){ .kind = SETTLE_AND_CHECK_PLAN,
								.may_renew = request->may_renew });
	bool are_current = inputs_are_current(inputs, request->env);
	bool is_stale = TRY(helper_hear_settled(answer_fd, observer->on_denial, observer->context));
	return is_same && (request->is_just_renewed || (are_current && !is_stale));
}

/* Whatever else is wrong with the sandbox, the making of a new tree will mend it or report it. */
int named_join(struct arena *arena, const struct named_request *request,
	       const struct observer *observer, struct named_link *link)
{
	CLEANUP(greeting_close) struct greeting greeting = { .inputs_fd = -1 };
	auto_container struct container container = CONTAINER_NONE;

	int r = store_open(arena, request->state_root, request->name, &container);
	if (r == -EINVAL && !container.directory) /* the name is no id */
		return r;
	r = r < 0 ? r : greet(&container, link, &greeting);
	r = r < 0 ? r : is_current(arena, request, observer, link, &greeting);
	if (r > 0 || r == -EPERM)
		return r;
	if (r < 0)
		log_debug("%s", error_message());
	named_link_close(link);
	return 0;
}

struct client {
	struct streams streams;
	struct child init;
	struct helper helper;
	int questions_fd;
};

static void client_close(struct client *self)
{
	streams_close(&self->streams);
	child_close(&self->init);
	fd_close(&self->helper.fd);
	fd_close(&self->questions_fd);
}

/* If another user has taken the socket's name, new hosts are refused without a question. */
static int open_questions(struct client *self)
{
	struct init_identity init;

	TRY(channel_send(self->init.channel_fd, MESSAGE_IDENTIFY, NULL, 0, NULL));
	TRY(channel_expect(self->init.channel_fd, MESSAGE_IDENTIFY, &init, sizeof(init), NULL));
	self->questions_fd = egress_listen_for_questions(init.tree, (pid_t)init.pid);
	return 0;
}

static int send_command(struct arena *arena, const struct client *self,
			const struct process_spec *process, uint64_t timeout_ms)
{
	const int *given = self->streams.given;
	const struct named_command command = {
		.terminal = self->streams.terminal,
		.timeout_ms = timeout_ms,
		.argument_count = (uint32_t)process->args.count,
		.umask = umask(0),
	};

	umask(command.umask);
	const struct bytes strings = named_strings_pack(arena, process);
	auto_close int strings_fd = TRY(file_in_memory(strings.data, strings.size));
	return channel_send(self->init.channel_fd, MESSAGE_COMMAND, &command, sizeof(command),
			    &(struct channel_fds){
				    .items = { given[0], given[1], given[2], strings_fd },
				    .count = STREAMS + 1,
			    });
}

static int hear_reports(struct helper *helper, const struct observer *observer)
{
	while (helper->fd >= 0 && poll(&(struct pollfd){ helper->fd, POLLIN }, 1, 0) > 0)
		TRY(helper_read(helper, observer->on_denial, observer->context));
	return 0;
}

/* The init stays until it has the outputs, and so the tree cannot end before it has settled. */
static int take_leave(struct client *self, const struct observer *observer, pid_t init)
{
	struct channel_fds outputs = { 0 };
	const int fds[] = { self->init.master_fd, self->streams.pipes[0].read_fd,
			    self->streams.pipes[1].read_fd };

	int r = hear_reports(&self->helper, observer); /* it may say why the command has ended */
	if (r == 0 && self->helper.fd >= 0)
		r = helper_hear_settled(
			helper_ask_to_settle(
				self->helper.fd,
				(struct settling){ .kind = SETTLE_CHANGES, .ended_command = init }),
			observer->on_denial, observer->context);
	if (r == 0)
		r = hear_reports(&self->helper, observer);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			outputs.items[outputs.count++] = fds[i];
	if (r == 0)
		channel_send(self->init.channel_fd, MESSAGE_DRAIN, NULL, 0, &outputs);
	/* If the sandbox has been ended meanwhile, its helper sweeps instead. */
	return named_has_gone(r) ? 0 : r;
}

int named_run(struct arena *arena, const struct named_request *request, struct named_link *link,
	      const struct observer *observer, struct outcome *outcome)
{
	const struct process_spec *process = request->config->process;
	const struct stream_needs needs = { .process = process,
					    .attachment = &(struct attachment){ 0 },
					    .sandbox = true,
					    .watch_errors = observer->on_output };
	CLEANUP(client_close)
	struct client self = { .streams = STREAMS_INHERITED,
			       .init = CHILD_NONE,
			       .questions_fd = -1,
			       .helper.fd = fd_take(&link->helper_fd) };
	sigset_t saved;

	self.init.channel_fd = fd_take(&link->server_fd);
	*outcome = (struct outcome){ 0 };
	TRY(streams_plan(&needs, &self.streams));
	sigprocmask(SIG_BLOCK, NULL, &saved);
	child_block_signals();
	int r = observer->on_question ? open_questions(&self) : 0;
	r = r < 0 ? r : send_command(arena, &self, process, observer->timeout_ms);
	if (r < 0) {
		sigprocmask(SIG_SETMASK, &saved, NULL);
		return named_has_gone(r) ? 0 : r;
	}
	streams_hand_over(&self.streams);
	r = child_await_start(&self.init);
	outcome->status = self.init.blamed_status;
	TRY(r);
	TRY(supervise(&(struct supervision){ .child = &self.init,
					     .streams = &self.streams,
					     .helper = &self.helper,
					     .observer = observer,
					     .questions_fd = &self.questions_fd,
					     .has_init = true },
		      outcome));
	TRY(take_leave(&self, observer, outcome->init));
	return 1;
}
