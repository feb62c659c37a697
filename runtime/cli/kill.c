#include <signal.h>
#include <strings.h>

#include "base/text.h"
#include "cli/commands.h"
#include "lifecycle/container.h"

static const struct cli_option options[] = {
	{ "all", 'a', NULL, option_flag, 0, "signal every process of the container" },
	{ 0 },
};

/* The names that sigabbrev_np() does not give. */
static const struct {
	const char *name;
	int number;
} aliases[] = { { "IO", SIGIO }, { "IOT", SIGIOT }, { "CLD", SIGCHLD } };

static int parse_signal(const char *text)
{
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	uint64_t number = 0;

	if (text_to_u64(text, (uint64_t)SIGRTMAX, &number))
		return (int)number;
	for (int known = 1; known < SIGRTMIN; known++)
		if (sigabbrev_np(known) && strcasecmp(name, sigabbrev_np(known)) == 0)
			return known;
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (strcasecmp(name, aliases[i].name) == 0)
			return aliases[i].number;

	bool from_min = strncasecmp(name, "RTMIN", 5) == 0;
	if ((from_min || strncasecmp(name, "RTMAX", 5) == 0) &&
	    (!name[5] || (name[5] == (from_min ? '+' : '-') &&
			  text_to_u64(name + 6, (uint64_t)(SIGRTMAX - SIGRTMIN), &number))))
		return from_min ? SIGRTMIN + (int)number : SIGRTMAX - (int)number;
	return fail(EINVAL, "unknown signal \"%s\"", text);
}

static int send_signal(const struct invocation *call)
{
	auto_container struct container container = CONTAINER_NONE;
	const bool *all = call->options;

	int number =
		call->operands.count > 1 ? TRY(parse_signal(call->operands.items[1])) : SIGTERM;
	TRY(store_open(call->arena, call->global->root, call->operands.items[0], &container));
	return container_kill(&container, number, *all);
}

const struct command kill_command = {
	.name = "kill",
	.usage = "[OPTIONS] ID [SIGNAL]",
	.summary = "send a signal, SIGTERM by default, to a container",
	.example = "paddock kill web KILL",
	.groups = { { options } },
	.options_size = sizeof(bool),
	.min_operands = 1,
	.max_operands = 2,
	.run = send_signal,
};
