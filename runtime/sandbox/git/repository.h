/* What the workspace's git repository needs of the host, and what in it the host will run. */
#pragma once

#include "deny/plan.h"

struct repository_needs {
	/*
	 * The git directory of a linked worktree or a submodule, which lies outside the workspace
	 * and must be writable for commits. It is given only if it points back at the workspace.
	 */
	const char *outside;
	bool is_bare; /* the workspace is itself a git directory */
	rule_list protected_paths;
	string_list other_trees; /* the working trees around the workspace, and its main one */
	string_list configs;	 /* of those repositories; a remote's address may hold a token */
	const char *notice;	 /* why a pointer was not followed */
};

/* `env` is the caller's own, since it is the host's git whose hooks and settings count. */
struct repository_needs repository_examine(struct arena *arena, const char *workspace,
					   const string_list *env);

/* The working tree that shows itself by this protected file, which each one has, or NULL. */
const char *repository_top_of(struct arena *arena, const char *path);

/*
 * Only a plan finds the repositories below the workspace, and those of other writable directories.
 * Gives their configs, and what their settings have the host run that the plan leaves writable.
 */
struct repository_needs repository_examine_nested(struct arena *arena,
						  const struct deny_plan *plan);
