#include "deny/watch/repair.h"

#include <linux/magic.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/rooted.h"
#include "base/text.h"
#include "base/thread.h"
#include "deny/apply.h"
#include "deny/masks/served_mask.h"
#include "deny/watch/open_in_tree.h"

struct repair_job {
	int (*run)(struct repair_job *job);
	struct repairer *repairer;
	const char *path;
	enum file_access access;
	thread_work *work;
	void *context;
};

void repair_prepare(struct repairer *repairer, const struct deny_plan *plan,
		    const struct channel_fds *fds, unsigned serial)
{
	repairer->tree = (struct deny_tree){
		.plan = plan,
		.root_fd = fds->items[DENY_FD_ROOT],
		.mask_store = { .fd = fds->items[DENY_FD_MASK_STORE],
				.sealed_fd = fds->items[DENY_FD_SEALED],
				.serial = (serial + 1ULL) << 32 },
	};
	repairer->namespace_fd = fds->items[DENY_FD_MOUNT_NAMESPACE];
}

int repair_take_container_ids(const struct repairer *repairer)
{
	struct stat mask_store;

	if (fstat(repairer->tree.mask_store.fd, &mask_store) < 0)
		return fail_errno("inspect the masks");
	setfsgid(mask_store.st_gid);
	setfsuid(mask_store.st_uid);
	return 0;
}

static int enter_and_run(void *context)
{
	struct repair_job *job = context;

	if (unshare(CLONE_FS) < 0 || setns(job->repairer->namespace_fd, CLONE_NEWNS) < 0)
		return fail_errno("enter the container's mount namespace");
	/* Only an id that the container's user namespace maps can make a file in the mask store. */
	TRY(repair_take_container_ids(job->repairer));
	return job->run(job);
}

/* 1 if the directory can be pinned and has not been, and from now on counts as pinned. */
static int claim_pin(struct repairer *repairer, int fd, const char *path)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) < 0)
		return fail_errno("inspect %s", path);
	const uint64_t identity[] = { status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
				      (uint64_t)status.stx_btime.tv_sec, status.stx_btime.tv_nsec };
	if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) || cover_is_read_only(fd) ||
	    map_get(&repairer->pinned, identity, sizeof(identity)))
		return 0;
	char *key = arena_copy(&repairer->arena, identity, sizeof(identity));
	map_put(&repairer->pinned, key, sizeof(identity), key);
	return 1;
}

int repair_pin_above(struct repairer *repairer, const char *match, bool is_directory)
{
	CLEANUP(pins_close) struct pins pins = PINS_NONE;
	auto_arena struct arena arena = { 0 };

	for (const char *path = match; !text_equal(path = path_parent(&arena, path), "/");) {
		if (!deny_needs_pin(repairer->tree.plan->rules, path, match, is_directory))
			continue;
		auto_close int fd = TRY(cover_open(&repairer->tree, path));
		if (TRY(claim_pin(repairer, fd, path)))
			TRY(cover_pin(&repairer->tree, &pins, fd, path));
	}
	return 0;
}

/* The pins come first: a path that has its cover is not looked at again. */
static int cover(struct repair_job *job)
{
	struct deny_tree *tree = &job->repairer->tree;
	struct stat status;

	auto_close int fd = TRY(cover_open(tree, job->path));
	if (fstat(fd, &status) < 0)
		return fail_errno("inspect %s", job->path);
	TRY(repair_pin_above(job->repairer, job->path, S_ISDIR(status.st_mode)));
	return job->access == ACCESS_DENIED ? cover_mask(tree, fd, job->path)
					    : cover_read_only(fd, job->path);
}

static int add_cover(struct repairer *repairer, const char *path, enum file_access access)
{
	int r = thread_run(enter_and_run, &(struct repair_job){ .run = cover,
								.repairer = repairer,
								.path = path,
								.access = access });

	/*
	 * Whatever has replaced a directory above it is the subject of an event still to be read.
	 */
	return r == -ELOOP ? 0 : unless_vanished(r);
}

/* The table of mounts cannot tell: on btrfs, a file's device is its subvolume's. */
bool repair_is_hosts_own(const struct repairer *repairer, const char *path, dev_t device)
{
	auto_arena struct arena arena = { 0 };
	const char *host_path = deny_host_path(&arena, repairer->tree.plan, path);
	struct stat status;

	return host_path && (lstat(host_path, &status) < 0 || status.st_dev == device);
}

/* The copy of a dotenv file is the one mask that can be written. */
static bool has_live_copy(const struct deny_plan *plan, const char *path)
{
	const struct supplied_file *copy = shown_file_copy(plan, path);

	return (copy && copy->live) || string_list_has(&plan->found.shown_links, path);
}

/* Nobody can read a mask. A blank is /dev/null, or like a copy is read from the mask store. */
static bool is_masked(const struct repairer *repairer, int fd, const char *path)
{
	struct statx status;
	struct stat mask_store;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MODE, &status) < 0)
		return false;
	if (S_ISLNK(status.stx_mode) && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
	    string_list_has(&repairer->tree.plan->found.shown_links, path))
		return true;
	if (served_mask_is_at(&repairer->tree.mask_store, fd))
		return true;
	dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
	return !repair_is_hosts_own(repairer, path, device) &&
	       (!(status.stx_mode & DEFFILEMODE) || S_ISCHR(status.stx_mode) ||
		((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
		 has_live_copy(repairer->tree.plan, path)) ||
		(fstat(repairer->tree.mask_store.fd, &mask_store) == 0 &&
		 device == mask_store.st_dev));
}

enum mask_state repair_mask_state(const struct repairer *repairer, const char *path)
{
	auto_close int fd = open_in_tree(&repairer->tree, path, O_PATH | O_NOFOLLOW);

	if (fd == -ENOENT)
		return MASK_NO_FILE;
	return fd >= 0 && is_masked(repairer, fd, path) ? MASK_IN_PLACE : MASK_MISSING;
}

static bool is_covered(const struct repairer *repairer, int fd, const char *path,
		       enum file_access access)
{
	if (served_mask_is_at(&repairer->tree.mask_store, fd))
		return true;
	if (access != ACCESS_DENIED)
		return cover_is_read_only(fd);
	return (cover_is_read_only(fd) || has_live_copy(repairer->tree.plan, path)) &&
	       is_masked(repairer, fd, path);
}

int repair_cover(struct repairer *repairer, const char *path, enum file_access access)
{
	auto_close int fd = open_in_tree(&repairer->tree, path, O_PATH | O_NOFOLLOW);

	if (fd == -ENOENT || (fd >= 0 && is_covered(repairer, fd, path, access)))
		return 0;
	return add_cover(repairer, path, access);
}

/* Reconfiguring a file system drops its unused dentries, even if nothing is to change. */
static int refresh_overlays(struct repair_job *job)
{
	const struct deny_tree *tree = &job->repairer->tree;
	struct statfs status;

	list_each(mount, &tree->plan->mounts) {
		if (mount->mechanism != DENY_OVERLAY)
			continue;
		auto_close int fd = rooted_open_literal(tree->root_fd, mount->path + 1, O_PATH);
		if (fd < 0 || fstatfs(fd, &status) < 0 || status.f_type != OVERLAYFS_SUPER_MAGIC)
			continue;
		auto_close int context_fd = fspick(fd, "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC);
		if (context_fd >= 0)
			fsconfig(context_fd, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0);
	}
	return 0;
}

int repair_overlays(struct repairer *repairer)
{
	return thread_run(enter_and_run,
			  &(struct repair_job){ .run = refresh_overlays, .repairer = repairer });
}

static int run_work(struct repair_job *job)
{
	return job->work(job->context);
}

int repair_enter(struct repairer *repairer, thread_work *work, void *context)
{
	struct repair_job job = {
		.run = run_work, .repairer = repairer, .work = work, .context = context
	};

	return thread_run(enter_and_run, &job);
}
