/* What git would run besides itself. The request's directories are absolute, and without links. */
#pragma once

#include "hooks/review/review.h"

/*
 * A config can run programs. The sandbox protects those of the workspace's repositories, but a
 * command can make a bare repository, or any outside.
 */
bool git_config_is_protected(struct arena *arena, const struct review_request *request);

/* Whether the script may set off a hook of the repository. One often runs the workspace's code. */
bool git_may_run_hook(struct arena *arena, const struct review_request *request,
		      const struct script *script, const string_list *env);
