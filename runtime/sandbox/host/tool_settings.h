/*
 * Files in a home directory that hold tokens beside settings which their tool must not lose. Each
 * is denied, and its mask is a copy without the secrets. So nothing that the host saves later
 * shows.
 */
#pragma once

#include "deny/plan.h"
#include "sandbox/host/host.h"

#define SOURCE_REDACTED "a copy without its secrets"

/* For a sandbox on the host. Needs the regions and the lifts. */
void tool_settings_guard_host(struct arena *arena, const char *home, struct sandbox *sandbox);

/* The same for repositories' config files, which are left alone unless they hold a secret. */
void tool_settings_guard_repositories(struct arena *arena, const string_list *configs,
				      struct sandbox *sandbox);

/* The same for those that a plan has found. */
void tool_settings_guard_nested(struct arena *arena, const string_list *configs,
				const struct deny_plan *plan, struct agent_policy *agent);

/* For a bundle with `agent.needs_home_rules`, before it is planned. */
int tool_settings_guard_container(struct arena *arena, struct config *config);

/* Puts the copies on top of any view or overlay, which would only refuse. */
void tool_settings_carry(struct arena *arena, struct deny_plan *plan);
