#include "cli/new_places.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "tree/location.h"

/* Any change replaces this mtime. */
static const struct timespec untouched[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = 1 } };

static bool make(const char *path, bool is_directory)
{
	return (is_directory ? mkdir(path, 0777) : mknod(path, S_IFREG | 0666, 0)) == 0 &&
	       utimensat(AT_FDCWD, path, untouched, AT_SYMLINK_NOFOLLOW) == 0;
}

void new_places_make(struct arena *arena, const rule_list *writes, struct new_places *made)
{
	const char *home = writes->count ? place_home(arena) : NULL;

	if (!home)
		return;
	list_each(rule, writes) {
		const char *path =
			path_clean(arena, location_expand(arena, rule->text, home) ?: "");
		const char *parent = path_parent(arena, path);
		if ((text_equal(parent, path_clean(arena, home)) ||
		     text_equal(parent, location_find(arena, home).path)) &&
		    make(path, rule->text[strlen(rule->text) - 1] == '/'))
			list_push(arena, &made->paths, path);
	}
}

void new_places_tidy(struct new_places *made)
{
	struct stat status;

	list_each(path, &made->paths)
		if (lstat(*path, &status) == 0 && status.st_mtim.tv_sec == untouched[1].tv_sec &&
		    (S_ISDIR(status.st_mode) || !status.st_size))
			unlinkat(AT_FDCWD, *path, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
}
