/* The config's hooks. */
#pragma once

#include "spec/config.h"
#include "spec/state.h"

/*
 * Runs the hooks of one kind in order, each with the state on its stdin, and stops at the first
 * that fails. A poststop hook that fails is only logged.
 */
int hooks_run(const struct config *config, enum hook_kind kind,
	      const struct container_record *record);

/*
 * As in runc, a hook with no variables of its own inherits: here from `env`, not from the caller.
 */
int hooks_run_with(const struct config *config, enum hook_kind kind,
		   const struct container_record *record, const char *const *env);
