#include "deny/masks/cover.h"

#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/mount.h"
#include "base/path.h"
#include "base/rooted.h"
#include "base/text.h"
#include "deny/masks/served_mask.h"

#define STATFS_NOSYMFOLLOW 0x2000 /* ST_NOSYMFOLLOW, which the C library may lack */

/* -1 with errno, as openat2(2). */
static int open_exactly(const struct deny_tree *tree, const char *path)
{
	return rooted_openat2(tree->root_fd, path + 1, O_PATH | O_NOFOLLOW,
			      RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

/* A read-only mount would keep no access time, so the mode alone guards a copy where it can. */
static int cover_live(struct deny_tree *tree, int fd, const struct supplied_file *copy,
		      const struct stat *like)
{
	const struct live_file *live = copy->live;
	bool is_read_only = !live->is_editable &&
			    process_may_hold(tree->plan->config->process, 1U << CAP_DAC_OVERRIDE);

	if (tree->plan->found.is_lent && faccessat(tree->mask_store.fd, live->entry, F_OK, 0) < 0)
		return mask_store_show(&tree->mask_store, fd, copy->content, like, copy->path);
	return mask_store_show_live(&tree->mask_store, fd, copy, like, is_read_only);
}

int cover_mask(struct deny_tree *tree, int fd, const char *path)
{
	const struct findings *found = &tree->plan->found;
	struct stat like;

	if (fstat(fd, &like) < 0)
		return fail_errno("inspect %s", path);
	const struct shown_files below = shown_files_below(found, path);
	const struct supplied_file *copy =
		S_ISDIR(like.st_mode) ? NULL : shown_file_copy(tree->plan, path);
	struct stat shown = { .st_mode = like.st_mode };
	if (copy && copy->live && S_ISREG(like.st_mode) && !shown_file_at(found, path))
		return cover_live(tree, fd, copy, &like);
	if (copy && !copy->live && (!shown_file_status(found, path, &shown) || copy->is_faithful))
		return mask_store_show(&tree->mask_store, fd, copy->content, &shown, path);
	const struct shown_file *tracked = shown_file_at(found, path);
	/* Only FUSE can tell git from other readers. */
	if (tracked && tracked->committed.data && !found->serves_shown_files &&
	    S_ISREG(like.st_mode) && shown_file_status(found, path, &shown))
		return mask_store_show(&tree->mask_store, fd, tracked->committed, &shown, path);
	if (found->serves_shown_files &&
	    (S_ISDIR(like.st_mode) ? below.count > 0 : !below.count && tracked))
		return mask_store_shown_file(&tree->mask_store, fd, path);
	if (tree->plan->holds && !found->is_lent && !tracked && !below.count &&
	    TRY(served_mask_attach(&tree->mask_store, fd, &like, path)))
		return 0;
	if (!S_ISDIR(like.st_mode) && !shown_file_status(found, path, &like))
		like.st_mode = S_IFREG | (like.st_mode & S_IXUSR);
	return mask_store_mask(&tree->mask_store, fd, &like, below, path);
}

/*
 * A directory above `path` cannot be searched. Its mode could change later, so it is masked whole,
 * unless it is a mask already.
 */
static int mask_obstacle(struct deny_tree *tree, const char *path)
{
	auto_arena struct arena arena = { 0 };
	auto_close int fd = -1;
	struct stat obstacle, sealed;

	do {
		path = path_parent(&arena, path);
		fd = open_exactly(tree, path);
	} while (fd < 0 && errno == EACCES && !text_equal(path, "/"));
	if (fd < 0 || fstat(fd, &obstacle) < 0 || fstat(tree->mask_store.sealed_fd, &sealed) < 0)
		return fail_errno("open %s", path);
	return obstacle.st_dev == sealed.st_dev || served_mask_is_at(&tree->mask_store, fd)
		       ? 0
		       : cover_mask(tree, fd, path);
}

int cover_open(struct deny_tree *tree, const char *path)
{
	int fd = open_exactly(tree, path);

	if (fd >= 0)
		return fd;
	if (errno == ELOOP)
		return fail(ELOOP, "a directory above %s has just become a symlink", path);
	if (errno == EACCES)
		TRY(mask_obstacle(tree, path));
	else if (errno != ENOENT && errno != ENOTDIR)
		return fail_errno("open %s", path);
	return fail_code(ENOENT, "open %s", path);
}

int cover_read_only(int fd, const char *path)
{
	return mount_bind(fd, fd, MOUNT_ATTR_RDONLY, path);
}

int cover_hold(struct deny_tree *tree, int fd, size_t number, const char *path)
{
	unsigned attributes = (unsigned)TRY(cover_restrictions(fd, path));
	auto_close int view_fd = mask_store_clone_view(&tree->mask_store, number, path);

	int r = view_fd < 0 ? view_fd : attributes ? mount_restrict(view_fd, attributes, path) : 0;
	r = r < 0 ? r : mount_attach(view_fd, fd, path);
	/* The host has just put something else there, or the helper cannot open it. */
	return r < 0 ? cover_read_only(fd, path) : 0;
}

bool cover_is_read_only(int fd)
{
	struct statvfs status;

	return fstatvfs(fd, &status) == 0 && (status.f_flag & ST_RDONLY);
}

int cover_restrictions(int fd, const char *path)
{
	static const unsigned same[][2] = {
		{ ST_RDONLY, MOUNT_ATTR_RDONLY },
		{ ST_NOSUID, MOUNT_ATTR_NOSUID },
		{ ST_NODEV, MOUNT_ATTR_NODEV },
		{ ST_NOEXEC, MOUNT_ATTR_NOEXEC },
		{ STATFS_NOSYMFOLLOW, MOUNT_ATTR_NOSYMFOLLOW },
	};
	struct statvfs status;
	unsigned attributes = 0;

	if (fstatvfs(fd, &status) < 0)
		return fail_errno("examine the mount of %s", path);
	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		attributes |= status.f_flag & same[i][0] ? same[i][1] : 0;
	return (int)attributes;
}

void pins_close(struct pins *pins)
{
	fd_close(&pins->mirror_fd);
}

/* Negative unless the mirror of its source has this very directory at `path`. */
static int open_mirrored(struct deny_tree *tree, struct pins *pins, const char *path,
			 const struct stat *directory)
{
	const struct deny_source *source = deny_source_of(tree->plan, path);
	struct stat found;

	if (!source)
		return -1;
	if (source != pins->source) {
		auto_close int top_fd =
			rooted_open_literal(tree->root_fd, source->path + 1, O_PATH);
		pins_close(pins);
		pins->source = source;
		if (top_fd >= 0)
			pins->mirror_fd = mask_store_mirror(&tree->mask_store, top_fd, false, path);
	}
	auto_close int fd = pins->mirror_fd < 0
				    ? -1
				    : rooted_open_literal(pins->mirror_fd,
							  path_below(path, source->path), O_PATH);
	return fd >= 0 && fstat(fd, &found) == 0 && file_is_same(&found, directory) ? fd_take(&fd)
										    : -1;
}

static int pin_directory(struct deny_tree *tree, struct pins *pins, int fd, const char *path,
			 const struct stat *status)
{
	auto_close int place_fd = open_mirrored(tree, pins, path, status);

	/* A bind of itself, through which the directories below it can still be reached. */
	if (place_fd >= 0) {
		auto_close int bind_fd = TRY(mount_clone(place_fd, false, path));
		return mount_attach(bind_fd, place_fd, path);
	}
	place_fd = mask_store_mirror(&tree->mask_store, fd, false, path);
	if (place_fd == -EINVAL) /* a user namespace may not leave out the host's mounts below it */
		place_fd = mask_store_mirror(&tree->mask_store, fd, true, path);
	return mask_store_blank(&tree->mask_store, TRY(place_fd), true, path);
}

int cover_pin(struct deny_tree *tree, struct pins *pins, int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno("inspect %s", path);
	if (S_ISDIR(status.st_mode))
		return pin_directory(tree, pins, fd, path, &status);
	return mount_bind(fd, fd, 0, path);
}
