/* paddock pause: freeze every process of a container. */
#include "cli/commands.h"
#include "lifecycle/store.h"

static int run_pause(const struct invocation *call)
{
	auto_container struct container container = CONTAINER_NONE;

	TRY(store_open(call->arena, call->global->root, call->operands.items[0], &container));
	TRY(store_lock(&container));
	enum container_status status = container_status(&container);
	if (status != STATUS_RUNNING && status != STATUS_CREATED)
		return fail(ESRCH, "container not running: it is %s",
			    container_status_name(status));
	return cgroup_freeze(container.cgroup, true);
}

const struct command pause_command = {
	.name = "pause",
	.usage = "ID",
	.summary = "freeze every process of a container",
	.example = "paddock pause web",
	.min_operands = 1,
	.max_operands = 1,
	.run = run_pause,
};
