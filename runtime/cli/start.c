#include "cli/commands.h"
#include "lifecycle/container.h"

static int start(const struct invocation *call)
{
	auto_container struct container container = CONTAINER_NONE;

	TRY(store_open(call->arena, call->global->root, call->operands.items[0], &container));
	return container_start(&container);
}

const struct command start_command = {
	.name = "start",
	.usage = "ID",
	.summary = "run the program of a created container",
	.example = "paddock start web",
	.min_operands = 1,
	.max_operands = 1,
	.run = start,
};
