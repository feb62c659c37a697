/*
 * The logins of tools that paddock has never heard of. A tool keeps its state in a dot directory of
 * the home, or in one below an XDG directory, and names the file for what it is.
 */
#pragma once

#include "spec/agent.h"

void logins_deny(struct arena *arena, const char *home, struct agent_policy *agent);
