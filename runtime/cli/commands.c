#include "cli/commands.h"

const struct command *const all_commands[] = {
	&spec_command,
	NULL,
};
