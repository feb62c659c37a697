/*
 * Runs a program, and does one thing to it at one system call. A call is named by its task, in
 * order of birth, and its place among that task's calls. A task that executes another program is
 * let go. strace cannot do this: it counts for every task at once, so the first to get there hides
 * the rest.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

#ifdef __x86_64__
#define TASKS_MAX 1024
#define REPORT_FD 9
#define PATIENCE_SECONDS 30
/* A script may wait for a lock that the stopped task holds. */
#define SCRIPT_PATIENCE_MS 300
#define OPTIONS                                                                                   \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
	 PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)

struct task {
	pid_t pid;
	long calls;
	bool is_failing;
};

static struct {
	const char *action;
	long task, call;
	struct task tasks[TASKS_MAX];
	int count;
} trace;

static bool can_fail(unsigned long number)
{
	static const unsigned long never[] = {
		SYS_brk,	  SYS_close,	      SYS_exit,
		SYS_exit_group,	  SYS_futex,	      SYS_getegid,
		SYS_geteuid,	  SYS_getgid,	      SYS_getpgrp,
		SYS_getpid,	  SYS_getppid,	      SYS_gettid,
		SYS_getuid,	  SYS_munmap,	      SYS_umask,
		SYS_wait4,	  SYS_rt_sigprocmask, SYS_rt_sigaction,
		SYS_rt_sigreturn, SYS_rseq,	      SYS_set_tid_address,
		SYS_kill,
	};

	for (size_t i = 0; i < sizeof(never) / sizeof(*never); i++)
		if (never[i] == number)
			return false;
	return true;
}

static struct task *task_of(pid_t pid)
{
	for (int i = 0; i < trace.count; i++)
		if (trace.tasks[i].pid == pid)
			return &trace.tasks[i];
	if (trace.count == TASKS_MAX)
		abort();
	trace.tasks[trace.count].pid = pid;
	return &trace.tasks[trace.count++];
}

static void run_script(const char *script)
{
	pid_t pid = fork();

	if (pid == 0) {
		execl("/bin/sh", "sh", "-c", script, NULL);
		_exit(127);
	}
	poll(&(struct pollfd){ pidfd_open(pid, 0), POLLIN }, 1, SCRIPT_PATIENCE_MS);
}

static void set_register(pid_t pid, size_t offset, long value)
{
	ptrace(PTRACE_POKEUSER, pid, offset, value);
}

static void on_call(struct task *task)
{
	struct __ptrace_syscall_info call = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, task->pid, sizeof(call), &call);
	if (task->is_failing)
		set_register(task->pid, offsetof(struct user_regs_struct, rax), -EIO);
	task->is_failing = false;
	if (call.op != PTRACE_SYSCALL_INFO_ENTRY || !can_fail(call.entry.nr))
		return;
	bool is_chosen = ++task->calls == trace.call && task - trace.tasks == trace.task;
	if (is_chosen || trace.call == 0)
		dprintf(REPORT_FD, "%td %ld %lu\n", task - trace.tasks, task->calls,
			(unsigned long)call.entry.nr);
	if (!is_chosen)
		return;
	task->is_failing = strcmp(trace.action, "fail") == 0;
	if (task->is_failing)
		set_register(task->pid, offsetof(struct user_regs_struct, orig_rax), -1);
	else if (strcmp(trace.action, "kill") == 0)
		kill(task->pid, SIGKILL);
	else
		run_script(trace.action);
}

static void on_stop(pid_t pid, int status)
{
	struct task *task = task_of(pid);
	int event = status >> 16, number = WSTOPSIG(status);
	bool is_call = number == (SIGTRAP | 0x80);

	if (is_call)
		on_call(task);
	if (event == PTRACE_EVENT_EXEC && task != trace.tasks)
		ptrace(PTRACE_DETACH, pid, 0, 0);
	else
		ptrace(PTRACE_SYSCALL, pid, 0, (long)(is_call || event ? 0 : number));
}

/* Exits as the program did, once every task has ended. SIGALRM says that one did not. */
static int inject(char **argv)
{
	int status, result = 0;

	trace.action = argv[0];
	trace.task = probe_value(NULL, argv[1]);
	trace.call = probe_value(NULL, argv[2]);
	pid_t first = fork();
	if (first == 0) {
		close(REPORT_FD);
		raise(SIGSTOP);
		execvp(argv[3], argv + 3);
		_exit(127);
	}
	if (first < 0 || waitpid(first, NULL, WUNTRACED) < 0 ||
	    ptrace(PTRACE_SEIZE, first, 0, (long)OPTIONS) < 0 || kill(first, SIGCONT) < 0)
		return -1;
	alarm(PATIENCE_SECONDS);
	for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
		if (WIFSTOPPED(status))
			on_stop(pid, status);
		else if (pid == first)
			result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}
	exit(result);
}
#endif

const struct probe_command inject_commands[] = {
#ifdef __x86_64__
	{ "inject",
	  "fail|kill|SCRIPT TASK CALL PROGRAM... (descriptor 9 gets the call; all, for 0)", 4,
	  inject },
#endif
	{ 0 },
};
