/* The root of a container that has no mount namespace, which is a mount of the host's. */
#include "rootfs/rootfs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/fd.h"

#define UNIQUE_MOUNT_ID 0x4000U /* STATX_MNT_ID_UNIQUE */

/* From Linux 6.8, no later mount has the same. */
static int read_mount_id(int fd, uint64_t *id)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID | UNIQUE_MOUNT_ID, &status) < 0)
		return fail_errno("examine the root");
	*id = status.stx_mnt_id;
	return 0;
}

int rootfs_clone_for_host(struct rootfs *rootfs, uint64_t *mount_id)
{
	const char *path = rootfs_source_path(rootfs->arena, rootfs->config, ROOTFS_SOURCE_ROOT);
	auto_close int directory_fd = open(path, O_PATH | O_CLOEXEC);

	if (directory_fd < 0)
		return fail_errno("open %s", path);
	rootfs->root_fd = TRY(mount_clone(directory_fd, true, "the root"));
	return read_mount_id(rootfs->root_fd, mount_id);
}

int rootfs_remove_from_host(const char *path, uint64_t mount_id)
{
	auto_close int fd = open(path, O_PATH | O_CLOEXEC);
	uint64_t found = 0;

	if (fd < 0)
		return errno == ENOENT ? 0 : fail_errno("open %s", path);
	TRY(read_mount_id(fd, &found));
	if (found != mount_id)
		return 0;
	/* Or the mounts below a bind's source would go with their copies. */
	TRY(mount_change(fd, (struct mount_attr){ .propagation = MS_PRIVATE }, true, path));
	return umount2(path, MNT_DETACH) < 0 ? fail_errno("unmount %s", path) : 0;
}
