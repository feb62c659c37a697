/* One event of a harness, from stdin to stdout. */
#pragma once

#include "hooks/agent/harness.h"

/* Returns the exit status. A failure must end in the status that blocks a command. */
int hook_answer(struct arena *arena, const struct harness *harness);
