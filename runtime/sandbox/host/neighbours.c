#include "sandbox/host/neighbours.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/host/tree.h"
#include "sandbox/policy/rules.h"

/* Enough for a monorepo's apps/web/.env. */
#define PROJECT_LEVELS 2

/* Planning would deny whole a directory that it cannot list. A sticky one is everyone's. */
static bool can_search(const char *directory)
{
	struct stat status;

	return stat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
	       !(status.st_mode & S_ISVTX) &&
	       ((status.st_mode & S_IROTH) ||
		faccessat(AT_FDCWD, directory, R_OK, AT_EACCESS) == 0);
}

void neighbours_deny_env_files(struct arena *arena, const char *home, const string_list *projects,
			       struct agent_policy *agent)
{
	const char *workspace = agent->workspace;
	bool way_is_open = true; /* from the directory down to the workspace */

	/* What lies above the home directory holds other people's, and may be served from afar. */
	for (const char *above = workspace; !(home && text_equal(above, home)) &&
					    !text_equal(above = path_parent(arena, above), "/");) {
		bool is_project =
			string_list_has(projects, above) && !(home && path_below(home, above));
		if (can_search(above))
			rules_deny_env_files(arena, above,
					     is_project && way_is_open ? PROJECT_LEVELS : 0, agent);
		else
			way_is_open = false;
	}
	if (home && !path_below(workspace, home) && !path_below(home, workspace) &&
	    can_search(home))
		rules_deny_env_files(arena, home, 0, agent);
	list_each(project, projects)
		if (!path_below(workspace, *project) && !path_below(*project, workspace) &&
		    !(home && path_below(home, *project)) && !tree_is_kernels(*project) &&
		    !text_equal(path_name(*project), ".git") && can_search(*project))
			rules_deny_env_files(arena, *project, PROJECT_LEVELS, agent);
}
