/* paddock resume: thaw a paused container. */
#include "cli/commands.h"
#include "lifecycle/store.h"

static int run_resume(const struct invocation *call)
{
	auto_container struct container container = CONTAINER_NONE;

	TRY(store_open(call->arena, call->global->root, call->operands.items[0], &container));
	enum container_status status = container_status(&container);
	if (status != STATUS_PAUSED)
		return fail(EINVAL, "container not paused: it is %s",
			    container_status_name(status));
	/* No lock: a command that holds it may be waiting for a frozen process. */
	return cgroup_freeze(container.cgroup, false);
}

const struct command resume_command = {
	.name = "resume",
	.usage = "ID",
	.summary = "thaw a paused container",
	.example = "paddock resume web",
	.min_operands = 1,
	.max_operands = 1,
	.run = run_resume,
};
