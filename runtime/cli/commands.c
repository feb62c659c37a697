#include "cli/commands.h"

const struct command *const all_commands[] = {
	&plan_command,
	&trust_command,
	&spec_command,
	&features_command,
	NULL,
};
