/* Moving into the finished tree, and what a process finds there. */
#include "rootfs/rootfs.h"

#include <libmount.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/rooted.h"
#include "base/text.h"

struct mounted {
	const char *target, *type;
	bool read_only;
};

typedef LIST(struct mounted) mounted_list;

static int list_mounts(struct arena *arena, int proc_fd, mounted_list *mounts)
{
	int fd = openat(proc_fd, "self/mountinfo", O_RDONLY | O_CLOEXEC);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (!stream) {
		fd_close(&fd);
		return fail_errno("open /proc/self/mountinfo");
	}
	struct libmnt_table *table = mnt_new_table();
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
	int r = table && iterator ? mnt_table_parse_stream(table, stream, "mountinfo") : -ENOMEM;

	for (struct libmnt_fs *fs; r == 0 && mnt_table_next_fs(table, iterator, &fs) == 0;)
		list_push(arena, mounts,
			  { arena_strdup(arena, mnt_fs_get_target(fs)),
			    arena_strdup(arena, mnt_fs_get_fstype(fs)),
			    text_after(mnt_fs_get_vfs_options(fs), "ro") });
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	fclose(stream);
	return r < 0 ? fail_code(r, "read /proc/self/mountinfo") : 0;
}

/* While one of the host's stays whole in the namespace, the container could mount its own. */
static int hide_kernel_interfaces(const struct rootfs *rootfs)
{
	auto_close int proc_fd = TRY(procfs_open());
	auto_free char *root = getcwd(NULL, 0);
	mounted_list mounts = { 0 };

	if (!root)
		return fail_errno("find the root");
	TRY(list_mounts(rootfs->arena, proc_fd, &mounts));
	list_each(own, &mounts) {
		if (!(text_equal(own->type, "proc") || text_equal(own->type, "sysfs")) ||
		    path_below(own->target, root) || umount2(own->target, MNT_DETACH) == 0 ||
		    errno == ENOENT)
			continue;
		/* A user namespace cannot unmount what it inherited. */
		if (mount("tmpfs", own->target, "tmpfs", 0, NULL) < 0 && errno != ENOTDIR)
			return fail_errno("cover the host's %s", own->target);
	}
	return 0;
}

static int move_root(const struct rootfs *rootfs)
{
	TRY(hide_kernel_interfaces(rootfs));
	if (mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
		return fail_errno("move the root");
	return 0;
}

/* With both arguments ".", the old root lands on top of the new, and needs no directory there. */
static int pivot(void)
{
	if (syscall(SYS_pivot_root, ".", ".") < 0) {
		int r = fail_errno("pivot_root");
		return r == -EINVAL ? fail_advise(r, "on an initramfs, pass --no-pivot") : r;
	}
	return umount2(".", MNT_DETACH) < 0 ? fail_errno("unmount the host's root") : 0;
}

int rootfs_enter(const struct rootfs *rootfs, bool no_pivot)
{
	unsigned long propagation = (unsigned long)rootfs->config->platform.rootfs_propagation;

	if (fchdir(rootfs->root_fd) < 0)
		return fail_errno("enter the root");
	if (!config_namespace(rootfs->config, CLONE_NEWNS))
		return chroot(".") < 0 ? fail_errno("chroot") : 0;
	TRY(no_pivot ? move_root(rootfs) : pivot());
	if (propagation && !(propagation & MS_PRIVATE) &&
	    mount(NULL, "/", NULL, propagation, NULL) < 0)
		return fail_errno("set the root's propagation");
	return 0;
}

static mode_t type_at(const struct rootfs *rootfs, const char *path)
{
	auto_close int fd = rooted_open(rootfs->root_fd, path, O_PATH);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static int add_writable_below(const struct rootfs *rootfs, int proc_fd, const string_list *trees,
			      string_list *paths)
{
	mounted_list mounts = { 0 };

	TRY(list_mounts(rootfs->arena, proc_fd, &mounts));
	list_each(own, &mounts)
		list_each(tree, trees)
			if (!own->read_only && path_below(own->target, *tree))
				list_push(rootfs->arena, paths, own->target);
	return 0;
}

int rootfs_list_writable(const struct rootfs *rootfs, int proc_fd, string_list *paths)
{
	const struct config *config = rootfs->config;
	string_list trees = { 0 }; /* "ro" leaves the mounts below a recursive bind as they are */

	list_push(rootfs->arena, paths, config->root.readonly ? "/dev" : "/");
	if (!config->root.readonly)
		return 0;
	list_each(device, &config->platform.devices)
		list_push(rootfs->arena, paths, device->path);
	list_each(mount, &rootfs->mounts) {
		const struct mount_options *options = &mount->options;
		const char *path = mount->spec->destination;
		bool read_only =
			(options->own.attr_set | options->tree.attr_set) & MOUNT_ATTR_RDONLY;
		mode_t type = read_only && options->bind ? type_at(rootfs, path) : 0;
		if (!read_only || S_ISCHR(type) || S_ISBLK(type))
			list_push(rootfs->arena, paths, path);
		else if (S_ISDIR(type) && options->recursive && !config->agent.workspace)
			list_push(rootfs->arena, &trees, path_clean(rootfs->arena, path));
	}
	return trees.count > 0 ? add_writable_below(rootfs, proc_fd, &trees, paths) : 0;
}
