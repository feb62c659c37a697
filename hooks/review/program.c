#include "hooks/review/program.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

int program_find_self(struct arena *arena, const char **path)
{
	*path = file_link_target(arena, "/proc/self/exe");
	return *path ? 0 : fail(ENOENT, "this program's path is unknown; to fix: mount /proc");
}

int program_find_paddock(struct arena *arena, const char **path)
{
	const char *self = NULL;

	TRY(program_find_self(arena, &self));
	*path = path_join(arena, path_parent(arena, self), "paddock");
	/* As in a build directory. Never the PATH, which may lead into the workspace. */
	const char *built = path_join(arena, self, "../../runtime/paddock");

	if (access(*path, X_OK) == 0)
		return 0;
	if (access(built, X_OK) < 0)
		return fail_errno("find %s", *path);
	*path = built;
	return 0;
}
