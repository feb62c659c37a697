/*
 * Git does not look whether it can write a file before it begins: `git switch` over a mask changes
 * the other files, and then records a tree that the host does not have. So a script runs first,
 * inside the sandbox, and refuses a command that would meet such a file. It enforces nothing.
 */
#pragma once

#include "deny/plan.h"

/*
 * Supplies the script. `has_fixed_tree` says that git tracks files
 * that a command cannot change; otherwise only the commands that remove untracked ones are checked.
 */
void preflight_supply(struct arena *arena, struct deny_plan *plan, bool has_fixed_tree);
