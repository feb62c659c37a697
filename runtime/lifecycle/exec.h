/* Adds a process to a container that runs. */
#pragma once

#include "lifecycle/container.h"

struct exec_request {
	const struct config *config; /* the stored one, with its annotations read */
	const struct process_spec *process;
	struct attachment attachment;
	string_list subgroups; /* the values of --cgroup */
	bool ignore_paused;
};

/* Returns the process's status, or 0 if it is detached. */
int container_exec(struct container *container, const struct exec_request *request);
