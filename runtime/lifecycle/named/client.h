/* A command's side of a named sandbox: joining its newest tree, or giving it a new one. */
#pragma once

#include "lifecycle/container.h"
#include "lifecycle/helper/session.h"
#include "lifecycle/named/server.h"

#define NAMED_IDLE_SECONDS_DEFAULT 1800U

struct named_request {
	const char *state_root, *name;
	uint64_t identity;	     /* equal for two commands that ask for the same sandbox */
	uint64_t key;		     /* equal for two that have the same grants */
	unsigned idle_seconds;	     /* 0 leaves it as it is */
	const string_list *env;	     /* as planning sees it */
	const struct config *config; /* its process is the command, as it is to start */
	bool is_just_renewed;	     /* by this caller, so a later change does not count */
	bool may_renew;		     /* the caller starts a tree next, unless it can join */
};

/* A connection to a server whose tree is the one that the command should get. */
struct named_link {
	int server_fd, helper_fd;
};

#define NAMED_LINK_NONE                          \
	{                                        \
		.server_fd = -1, .helper_fd = -1 \
	}

void named_link_close(struct named_link *link);

/*
 * Returns 1 and a link if the sandbox's plan is the one that a new sandbox would get now, and 0 if
 * it is not, or there is no such sandbox. What the helper has moved aside goes to the observer.
 */
int named_join(struct arena *arena, const struct named_request *request,
	       const struct observer *observer, struct named_link *link);

/*
 * Runs the command, as container_launch() would in a new sandbox. Returns 1 if it has, and 0 if the
 * sandbox has ended since the link was made.
 */
int named_run(struct arena *arena, const struct named_request *request, struct named_link *link,
	      const struct observer *observer, struct outcome *outcome);

/* Waits for the server's answer on a new link, and has the helper act on every change so far. */
int named_await_welcome(const struct observer *observer, struct named_link *link);

/* For start.c: connects to the newest server. -EPROTO says that it is another release's. */
int named_connect(const struct container *container, struct named_link *link);

#define NAMED_SOCKET "commands"
/* This file tells whether a command can share the session's namespaces and speak to its processes.
 */
#define NAMED_FORMAT_FILE "policy"
struct bytes named_format(struct arena *arena);

/* Whether a failure says that the other side has ended. */
bool named_has_gone(int result);
