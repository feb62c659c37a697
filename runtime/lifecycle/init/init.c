#include "lifecycle/init/init.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/process.h"
#include "confine/landlock.h"
#include "lifecycle/container.h"
#include "lifecycle/init/stdin_proxy.h"

/* From SIGTERM to SIGKILL, when time is up. */
#define GRACE_MS 2000

struct init {
	const struct init_job *job;
	int channel_fd;
	pid_t command; /* also its process group; 0 once it has ended */
	struct outcome outcome;
	struct stdin_proxy stdin_proxy;
};

/* Runs in the init's memory until the exec. Returns the errno of a failure. */
static int become_command(const struct init_job *job, const struct ruleset *domain)
{
	const struct found_program *program = job->program;
	sigset_t none;

	int r = job->is_dumpable ? ruleset_enforce(domain) : 0;
	if (r < 0)
		return -r;
	sigemptyset(&none);
	setpgid(0, 0);
	if (job->terminal_fd >= 0 && !job->terminal_on_demand)
		tcsetpgrp(job->terminal_fd, getpid());
	sigprocmask(SIG_SETMASK, &none, NULL);
	/* The path has a slash, so all that this adds is to run a script without "#!" in sh. */
	execvpe(program->path, (char *const *)program->args.items,
		(char *const *)program->env.items);
	return errno;
}

/* A ruleset that refuses no file. No process can inspect one that is in a domain above its own. */
static int open_domain(struct ruleset *domain)
{
	auto_close int root_fd = open("/", O_PATH | O_CLOEXEC);

	if (root_fd < 0)
		return fail_errno("open the root");
	TRY(ruleset_open(LANDLOCK_FS_REFER, 0, domain));
	return ruleset_grant(domain, root_fd, LANDLOCK_FS_REFER, "/");
}

static pid_t start_command(const struct init_job *job)
{
	auto_ruleset struct ruleset domain = RULESET_NONE;
	volatile int error = 0;

	if (job->is_dumpable)
		TRY(open_domain(&domain));
	/* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork): a copy would cost 0.2 ms */
	pid_t pid = vfork();
	if (pid == 0) {
		error = become_command(job, &domain);
		_exit(STATUS_CANNOT_RUN);
	}
	/* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
	if (pid < 0)
		return fail_errno("start %s", job->program->path);
	if (error)
		return program_blame(job->channel_fd,
				     fail_code(error, "exec %s", job->program->path));
	return pid;
}

static void set_alarm(uint64_t milliseconds)
{
	const struct itimerval timer = { .it_value = {
						 (time_t)(milliseconds / 1000),
						 (suseconds_t)(milliseconds % 1000 * 1000) } };

	setitimer(ITIMER_REAL, &timer, NULL);
}

/* What a terminal or timeout(1) would send to a whole job goes to the whole job. */
static void pass_signal(const struct init *self, int number)
{
	bool to_group = number == SIGINT || number == SIGQUIT || number == SIGHUP ||
			number == SIGTERM || number == SIGKILL || number == SIGTSTP ||
			number == SIGCONT || number == SIGWINCH;

	if (self->command > 0 && (!to_group || kill(-self->command, number) < 0))
		kill(self->command, number);
}

static void time_out(struct init *self)
{
	pass_signal(self, self->outcome.timed_out ? SIGKILL : SIGTERM);
	pass_signal(self, SIGCONT);
	self->outcome.timed_out = true;
	set_alarm(GRACE_MS);
}

static void reap(struct init *self)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (pid != self->command)
			continue;
		if (WIFSTOPPED(status)) {
			int number = WSTOPSIG(status);
			channel_send(self->channel_fd, MESSAGE_STOPPED, &number, sizeof(number),
				     NULL);
		} else {
			self->outcome.status = process_shell_status(status);
			self->command = 0;
		}
	}
}

static void read_signal(struct init *self, int signal_fd)
{
	struct signalfd_siginfo received;

	if (read(signal_fd, &received, sizeof(received)) != sizeof(received))
		return;
	if (received.ssi_signo == SIGCHLD)
		reap(self);
	else if (received.ssi_signo == SIGALRM && received.ssi_code == SI_KERNEL)
		time_out(self);
	else if (received.ssi_signo != SIGPIPE)
		pass_signal(self, (int)received.ssi_signo);
}

static void read_message(struct init *self)
{
	struct channel_message message;
	int number;

	if (channel_receive(self->channel_fd, &message) < 0) {
		self->channel_fd = -1;
		if (!self->job->detached)
			pass_signal(self, SIGKILL);
		return;
	}
	channel_fds_close(&message.fds);
	if (message.type == MESSAGE_SIGNAL && message.size == sizeof(number)) {
		memcpy(&number, message.payload, sizeof(number));
		pass_signal(self, number);
	} else if (message.type == MESSAGE_TAKE_TERMINAL) {
		tcsetpgrp(self->job->terminal_fd, self->command);
		pass_signal(self, SIGCONT);
	}
}

static void end_everything_else(void)
{
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		;
}

static int attend(struct init *self, int signal_fd)
{
	while (self->command > 0) {
		struct pollfd events[] = { { signal_fd, POLLIN },
					   { self->channel_fd, POLLIN },
					   stdin_proxy_event(&self->stdin_proxy) };
		if (poll(events, ARRAY_SIZE(events), -1) < 0 && errno != EINTR)
			return fail_errno("wait for the command");
		if (events[0].revents)
			read_signal(self, signal_fd);
		if (events[1].revents)
			read_message(self);
		if (events[2].revents)
			TRY(stdin_proxy_feed(&self->stdin_proxy));
	}
	return 0;
}

int init_run(const struct init_job *job)
{
	struct init self = { .job = job, .channel_fd = job->channel_fd, .outcome.init = getpid() };
	sigset_t all;

	sigfillset(&all);
	auto_close int signal_fd = signalfd(-1, &all, SFD_CLOEXEC);
	if (signal_fd < 0)
		return fail_errno("watch for signals");
	TRY(stdin_proxy_raise(&self.stdin_proxy));
	self.command = TRY(start_command(job));
	channel_send(self.channel_fd, MESSAGE_STARTED, NULL, 0, NULL);
	if (job->timeout_ms > 0)
		set_alarm(job->timeout_ms);
	/* A command that closes a stream must be the last to hold it. */
	int r = close_range(STDIN_FILENO, STDERR_FILENO, 0) < 0 ? fail_errno("close the streams")
								: attend(&self, signal_fd);
	if (r < 0) { /* the command must not take a failed input for a whole one */
		pass_signal(&self, SIGKILL);
		return r;
	}
	stdin_proxy_lower(&self.stdin_proxy);
	if (getpid() == 1)
		end_everything_else();
	r = channel_send(self.channel_fd, MESSAGE_EXITED, &self.outcome, sizeof(self.outcome),
			 NULL);
	bool is_awaited = self.channel_fd >= 0 && r != -EPIPE && r != -ECONNRESET;
	return r < 0 && is_awaited ? r : self.outcome.status;
}
