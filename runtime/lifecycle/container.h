/* A container's life, from a planned config to its removal. */
#pragma once

#include "deny/plan.h"
#include "lifecycle/store.h"
#include "spec/denial.h"

/* How the caller is connected to a new process, for `create`, `run` and `exec` alike. */
struct attachment {
	const char *console_socket, *pid_file, *pidfd_socket;
	unsigned preserve_fds;
	bool detach;
};

/* What the caller wants to know of a command in the foreground. Every member may be zero. */
struct observer {
	denial_handler *on_denial;
	/* Sees the command's error output, and its standard output if both go to one place. */
	void (*on_output)(const char *bytes, size_t size, void *context);
	/* Takes the seccomp listener of a one-off sandbox, in place of an agent, and the channel
	 * for broker_forward(), or -1. */
	int (*on_listener)(int listener_fd, int broker_fd, void *context);
	/* In a named sandbox: the proxy has called this listener about a new host. */
	void (*on_question)(int listener_fd);
	void *context;
	uint64_t timeout_ms;
};

struct outcome {
	int status; /* as a shell gives it; 126 or 127 with a failure if the program was at fault */
	pid_t init; /* in the sandbox's numbers, if it has told the status */
	bool timed_out;
	bool may_have_run; /* after a failure: if not, the start can be tried again */
};

enum start_kind {
	START_CREATE,  /* a bundle, which then waits for container_start() */
	START_RUN,     /* a bundle, whose program starts at once */
	START_ONE_OFF, /* a sandbox for one command, which is stored nowhere */
	START_NAMED,   /* a sandbox that waits for commands to join it */
	START_RENEWAL, /* a new mount tree for such a sandbox, in its namespaces */
};

struct launch {
	enum start_kind kind;
	struct observer observer;
	const char *state_root, *id;
	struct attachment attachment;
	bool systemd_cgroup, rootless_cgroup, no_cgroups;
	bool no_pivot, no_new_keyring;
	bool keep;		   /* START_RUN: leave the stopped container in the store */
	struct named_start *named; /* START_NAMED and START_RENEWAL */
};

/*
 * The one way in which a container starts. Unless it is detached, this also waits for its end and
 * destroys it. A failure leaves nothing.
 */
int container_launch(struct arena *arena, const struct deny_plan *plan, const struct launch *launch,
		     struct outcome *outcome);

int container_start(struct container *container);

/* Signals the first process, or `all` of them. */
int container_kill(struct container *container, int signal_number, bool all);

/* Ends the container and undoes all that it left on the host. Can be repeated, at any stage. */
int container_destroy(struct container *container);

/* The same, for a caller that has the config, whose poststop hooks run. It may be NULL. */
int container_undo(struct container *container, const struct config *config);
