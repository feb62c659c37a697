/*
 * Files that hold tokens beside settings which their tool must not lose. Each
 * is denied, and its mask is a copy without the secrets. So nothing that the host saves later
 * shows.
 */
#pragma once

#include "deny/plan.h"
#include "sandbox/git/repository.h"
#include "sandbox/host/host.h"

#define SOURCE_REDACTED "a copy without its secrets"

/* For a sandbox on the host. Needs the regions and the lifts. */
void tool_settings_guard_host(struct arena *arena, const char *home, struct sandbox *sandbox,
			      struct findings *found);

/* The same for the system's files, which are left alone unless they hold a secret. */
void tool_settings_guard_system(struct arena *arena, struct sandbox *sandbox,
				struct findings *found);

/* The names of a project's own settings, for `findings.sought`. */
string_list tool_settings_sought(struct arena *arena);

/* The same again for those that a plan has found, and for the repositories' configs. */
void tool_settings_guard_found(struct arena *arena, const struct repositories *repositories,
			       struct deny_plan *plan, struct agent_policy *agent);

/* For a bundle whose policy is not resolved, before it is planned. */
int tool_settings_guard_container(struct arena *arena, struct config *config,
				  const struct mount_tree *mounts, struct findings *found);

/* Puts the copies on top of any view, which would only refuse. */
void tool_settings_carry(struct arena *arena, struct deny_plan *plan);

struct settings_inquiry {
	struct bytes text;    /* of a command's words or errors */
	bool was_refused;     /* those say that a login was */
	string_list stripped; /* the project's own files, whose copies lack their secrets */
	pair_list hidden;     /* each file, and which of its settings the copy hides */
};

/* Nothing tells which copies a command has read, so this goes by the tools that `text` names. */
void tool_settings_inquire(struct arena *arena, const struct sandbox *sandbox,
			   struct settings_inquiry *inquiry);
