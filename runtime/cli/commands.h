/* Every command, each defined in the file of its name. */
#pragma once

#include "cli/options.h"

extern const struct command spec_command;
extern const struct command features_command;
extern const struct command plan_command;
extern const struct command trust_command;

/* In the order of --help. Ends with NULL. */
extern const struct command *const all_commands[];
