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

struct launch {
	const struct config *config;
	const struct deny_plan *plan;
	struct head_start *head_start; /* for a one-off sandbox, instead of a plan */
	/* With it: plans on a thread, and may add only files and variables to the config. */
	int (*make_plan)(void *context, const struct deny_plan **plan);
	void *plan_context;
	const char *state_root;
	const char *id; /* NULL for a one-off sandbox, which is stored nowhere */
	struct attachment attachment;
	bool systemd_cgroup, rootless_cgroup, no_cgroups;
	bool no_pivot, no_new_keyring;
	struct kept_terms *kept; /* for kept.c; otherwise NULL */
	bool keep;		 /* `run` leaves the stopped container in the store */
};

/* What the caller wants to know of a command in the foreground. Every member may be zero. */
struct observer {
	denial_handler *on_denial;
	/* Sees the command's error output, and its standard output if both go to one place. */
	void (*on_output)(const char *bytes, size_t size, void *context);
	/* Takes the seccomp listener of a one-off sandbox, in place of an agent, and the channel
	 * for broker_forward(), or -1. */
	int (*on_listener)(int listener_fd, int broker_fd, void *context);
	void *context;
	uint64_t timeout_ms;
};

struct outcome {
	int status; /* as a shell gives it; 126 or 127 with a failure if the program was at fault */
	bool timed_out;
};

/* Leaves the container waiting for container_start(). A failure leaves nothing. */
int container_create(struct arena *arena, const struct launch *launch);

/* Creates and starts; unless detached, also waits and destroys. */
int container_run(struct arena *arena, const struct launch *launch, const struct observer *observer,
		  struct outcome *outcome);

int container_start(struct container *container);

/* Signals the first process, or `all` of them. */
int container_kill(struct container *container, int signal_number, bool all);

/* Ends the container and undoes all that it left on the host. Can be repeated, at any stage. */
int container_destroy(struct container *container);

/* The same, for a caller that has the config, whose poststop hooks run. It may be NULL. */
int container_undo(struct container *container, const struct config *config);
