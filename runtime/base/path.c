#include "base/path.h"

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

char *path_clean(struct arena *arena, const char *path)
{
	char *clean = arena_alloc(arena, strlen(path) + 2), *end = clean;
	bool absolute = *path == '/';

	if (absolute)
		*end++ = '/';
	char *first = end; /* where the first component goes */
	char *floor = end; /* ".." removes nothing before this */
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		bool up = length == 2 && path[0] == '.' && path[1] == '.';
		if (up && end > floor) {
			while (end > floor && *--end != '/')
				;
		} else if (!(up && absolute) && !(length == 1 && *path == '.')) {
			if (end > first)
				*end++ = '/';
			end = mempcpy(end, path, length);
			if (up)
				floor = end;
		}
	}
	if (end == clean)
		*end++ = '.';
	*end = '\0';
	return clean;
}

char *path_join(struct arena *arena, const char *base, const char *path)
{
	return path_clean(arena, *base ? arena_printf(arena, "%s/%s", base, path) : path);
}

const char *path_from(struct arena *arena, const char *base, const char *path)
{
	if (*path == '/')
		return path;
	return arena_printf(arena, "%s/%s", text_equal(base, "/") ? "" : base, path);
}

int path_absolute(struct arena *arena, const char *path, const char **absolute)
{
	*absolute = path;
	if (*path == '/')
		return 0;
	auto_free char *current = getcwd(NULL, 0);
	if (!current)
		return fail_errno("find the current directory");
	*absolute = text_equal(path, ".") ? arena_strdup(arena, current)
					  : path_from(arena, current, path);
	return 0;
}

const char *path_below(const char *path, const char *ancestor)
{
	const char *rest = text_after(path, ancestor);

	if (!rest || !*rest || text_equal(ancestor, "/"))
		return rest;
	return *rest == '/' ? rest + 1 : NULL;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_parent(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return ".";
	return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}
