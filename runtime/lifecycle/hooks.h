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
