#include "deny/match/spelling.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"

static DIR *open_listing(int at, const char *path)
{
	auto_close int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (dir)
		fd_take(&fd);
	return dir;
}

static bool lists(DIR *dir, const char *name, int (*compare)(const char *, const char *))
{
	for (const struct dirent *entry; (entry = dir_next(dir));)
		if (compare(entry->d_name, name) == 0)
			return true;
	return false;
}

/* Whether some entry answers to its name in the other case, without that being listed too. */
static bool ignores_case(int at, const char *path)
{
	auto_closedir DIR *dir = open_listing(at, path);
	char other[NAME_MAX + 1] = "";
	struct stat status, parent;

	if (!dir)
		return false;
	for (const struct dirent *entry; !*other && (entry = dir_next(dir));) {
		size_t letter = 0;
		while (entry->d_name[letter] && !isalpha((unsigned char)entry->d_name[letter]))
			letter++;
		if (entry->d_name[letter] && strlen(entry->d_name) < sizeof(other))
			strcpy(other, entry->d_name)[letter] ^= 0x20;
	}
	if (*other)
		return fstatat(dirfd(dir), other, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		       !lists(dir, other, strcmp);
	return fstat(dirfd(dir), &status) == 0 && fstatat(dirfd(dir), "..", &parent, 0) == 0 &&
	       parent.st_dev == status.st_dev && parent.st_ino != status.st_ino &&
	       ignores_case(dirfd(dir), "..");
}

bool spelling_ignores_case(const char *host_path)
{
	return ignores_case(AT_FDCWD, host_path);
}

/* Windows also drops a last dot or space, and takes what follows a colon for a stream's name. */
static bool is_plain(const char *name)
{
	for (; *name; name++)
		if (!isascii(*name) || strchr(name[1] ? "~:\\" : "~:\\. ", *name))
			return false;
	return true;
}

bool spelling_is_foreign(int directory_fd, const char *name)
{
	if (is_plain(name))
		return false;
	auto_closedir DIR *dir = open_listing(directory_fd, ".");
	return !dir || !lists(dir, name, strcasecmp);
}

static bool is_in_view(const struct deny_plan *plan, const char *directory)
{
	list_each(mount, &plan->mounts)
		if (mount->mechanism == DENY_VIEW && path_below(directory, mount->path))
			return deny_ignores_case(plan->rules);
	return false;
}

static int check_parents(struct arena *arena, const struct deny_plan *plan, const char *path,
			 struct map *checked)
{
	for (const char *parent = path; !text_equal(parent, "/");) {
		parent = path_parent(arena, parent);
		if (map_get_text(checked, parent))
			break;
		map_put_text(checked, parent, checked);
		const struct deny_source *source = deny_source_of(plan, parent);
		if (source->host_path && !source->keeps_ctime && !is_in_view(plan, parent) &&
		    spelling_ignores_case(deny_host_path(arena, plan, parent)))
			return fail(
				ENOTSUP,
				"%s ignores case, so another spelling would lead past the rules "
				"for %s; to fix: show only the workspace of that drive, and "
				"make sure that /dev/fuse and libfuse3 are there",
				parent, path);
	}
	return 0;
}

int spelling_check(struct arena *arena, const struct deny_plan *plan)
{
	CLEANUP(map_release) struct map checked = { 0 };

	list_each(mount, &plan->mounts)
		if (mount->host_path && mount->mechanism != DENY_PIN)
			TRY(check_parents(arena, plan, mount->path, &checked));
	return 0;
}
