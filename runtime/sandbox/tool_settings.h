/* Files in a home directory that hold tokens beside settings which their tool must not lose. */
#pragma once

#include "deny/plan.h"
#include "sandbox/host.h"

#define SOURCE_REDACTED "a copy without its secrets"

/*
 * Supplies a copy of each that holds a secret, or adds it to `denied` where a copy will not do.
 * Needs the regions, the lifts and the variables.
 */
void tool_settings_guard(struct arena *arena, const char *home, struct sandbox *sandbox,
			 rule_list *denied);

/* Keeps the copies on top of any view or overlay, which would show the host's files again. */
void tool_settings_carry(struct arena *arena, struct deny_plan *plan);

/* Whether the sandbox has such a copy at `path`, which is without links. */
bool tool_settings_is_copy(const struct agent_policy *agent, const char *path);
