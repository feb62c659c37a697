/*
 * Kept sandboxes. The first command of a name creates one; each is then started by the sandbox's
 * own first process, and so shares its namespaces, its Landlock domain and its filters.
 */
#pragma once

#include "lifecycle/container.h"

#define KEPT_IDLE_SECONDS_DEFAULT 1800U

struct kept_sandbox {
	const char *state_root, *name;
	struct bytes policy; /* equal bytes mean an equal sandbox, whatever the command */
	unsigned idle_seconds;
	/* Its process is the command: only args, env and cwd may differ from the first one's. */
	const struct config *config;
	/* Called only if the sandbox has to be created. */
	int (*plan)(void *context, const struct deny_plan **plan);
	void *context;
};

/*
 * Runs the command in the sandbox of that name, as container_run() would in a new one. A sandbox
 * with another policy is replaced if nothing runs in it, and is a failure if something does.
 */
int kept_run(struct arena *arena, const struct kept_sandbox *sandbox,
	     const struct observer *observer, struct outcome *outcome);
