/* One event of a harness, from stdin to stdout. */
#pragma once

#include "hooks/agent/harness.h"

/* A harness may run the command when its hook times out, so the hook gives up first. */
#define HOOK_SECONDS_MAX 110U

/* Ends the process after that long, with the status that blocks a command. */
void hook_set_deadline(void);

/* Returns the exit status. A failure must end in the status that blocks a command. */
int hook_answer(struct arena *arena, const struct harness *harness);
