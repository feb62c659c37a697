#include "deny/masks/mask_store.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/mount.h"
#include "base/rooted.h"

#define BLANK_DIRECTORY "empty"
#define BLANK_FILE "blank"
#define MASKS "masks"
#define MASK_DIRECTORY "denied"
#define HUB "hub"

#define SERIAL_SIZE 32

void mask_store_close(struct mask_store *mask_store)
{
	fd_close(&mask_store->fd);
	fd_close(&mask_store->sealed_fd);
}

static int make_entry(int dir_fd, const char *name, mode_t mode)
{
	int r = S_ISDIR(mode) ? mkdirat(dir_fd, name, mode) : mknodat(dir_fd, name, mode, 0);

	return r < 0 ? fail_errno("make a mask") : 0;
}

int mask_store_open(struct mask_store *mask_store, int store_point_fd)
{
	auto_close int context_fd = TRY(mount_begin("tmpfs", "paddock"));
	mask_store->fd = TRY(mount_finish(context_fd, MOUNT_INERT, "the masks' file system"));
	TRY(make_entry(mask_store->fd, BLANK_DIRECTORY, S_IFDIR | 0555));
	TRY(make_entry(mask_store->fd, BLANK_FILE, S_IFREG | 0444));
	return mount_attach(mask_store->fd, store_point_fd, "the masks' hiding place");
}

static int open_store_point(int root_fd)
{
	static const char *const places[] = { "dev/mqueue", "dev/shm" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		int fd = rooted_open_literal(root_fd, places[i], O_PATH | O_DIRECTORY);
		if (fd >= 0)
			return fd;
	}
	return rooted_open(root_fd, "/dev", O_PATH | O_DIRECTORY);
}

int mask_store_open_hidden(struct mask_store *mask_store, int root_fd)
{
	auto_close int store_point_fd = TRY(open_store_point(root_fd));
	auto_close int cover_fd = TRY(mount_clone(store_point_fd, true, "the masks' hiding place"));
	/* It may be shared with the host. If it is no mount's root, this fails and does no harm. */
	(void)mount_change(store_point_fd, (struct mount_attr){ .propagation = MS_SLAVE }, false,
			   "");
	TRY(mask_store_open(mask_store, store_point_fd));
	return mount_attach(cover_fd, mask_store->fd, "the masks' file system");
}

static int open_new_directory(int dir_fd, const char *name)
{
	TRY(make_entry(dir_fd, name, S_IFDIR | 0755));
	return rooted_open_literal(dir_fd, name, O_PATH | O_DIRECTORY);
}

int mask_store_make_directory(struct mask_store *mask_store)
{
	char name[SERIAL_SIZE];

	snprintf(name, sizeof(name), "%llu", mask_store->serial++);
	return open_new_directory(mask_store->fd, name);
}

/* An overlay keeps the credentials of the thread that creates it. */
static int finish_without_override(int context_fd)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets) < 0)
		return fail_errno("read the capabilities");
	uint32_t effective = sets[0].effective;
	sets[0].effective &= ~(CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH));
	if (syscall(SYS_capset, &header, sets) < 0)
		return fail_errno("lower the capabilities");
	auto_close int mount_fd =
		mount_finish(context_fd, MOUNT_INERT | MOUNT_ATTR_RDONLY, "the masks");
	sets[0].effective = effective;
	if (syscall(SYS_capset, &header, sets) < 0)
		return fail_errno("restore the capabilities");
	return fd_take(&mount_fd);
}

static int mount_sealed(const struct mask_store *mask_store, int layer_fd)
{
	char layers[96];

	/* An overlay with no writable layer needs two others. */
	snprintf(layers, sizeof(layers), "/proc/self/fd/%d:/proc/self/fd/%d/" BLANK_DIRECTORY,
		 layer_fd, mask_store->fd);
	auto_close int context_fd = TRY(mount_begin("overlay", "paddock"));
	TRY(mount_option(context_fd, "lowerdir", layers));
	return finish_without_override(context_fd);
}

/* Before Linux 6.15, only an attached mount can be cloned or be a layer. */
static int keep_attached(struct mask_store *mask_store, int *mount_fd)
{
	auto_close int place_fd = TRY(mask_store_make_directory(mask_store));
	TRY(mount_attach(*mount_fd, place_fd, "the masks' file system"));
	return fd_take(mount_fd);
}

int mask_store_seal_layer(struct mask_store *mask_store, int layer_fd)
{
	auto_close int mount_fd = TRY(mount_sealed(mask_store, layer_fd));
	return keep_attached(mask_store, &mount_fd);
}

int mask_store_seal(struct mask_store *mask_store, bool against_override)
{
	auto_close int masks_fd = TRY(open_new_directory(mask_store->fd, MASKS));
	TRY(make_entry(masks_fd, MASK_DIRECTORY, S_IFDIR));
	mask_store->sealed_fd = mask_store_seal_layer(mask_store, masks_fd);
	if (mask_store->sealed_fd >= 0)
		return 0;

	if (against_override)
		return fail_advise(
			mask_store->sealed_fd,
			"load the overlay module, or take CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH from the container");

	/* With no overlay file system, only its mode guards a mask. */
	auto_close int plain_fd = TRY(mount_clone(masks_fd, false, "the masks"));
	TRY(mount_restrict(plain_fd, MOUNT_ATTR_RDONLY, "the masks"));
	mask_store->sealed_fd = TRY(keep_attached(mask_store, &plain_fd));
	return 0;
}

static int clone_entry(int dir_fd, const char *entry)
{
	int fd =
		open_tree(dir_fd, entry, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_SYMLINK_NOFOLLOW);

	return fd < 0 ? fail_errno("clone a mask") : fd;
}

int mask_store_mask(struct mask_store *mask_store, int target_fd, const struct stat *like,
		    struct shown_files below, const char *path)
{
	char entry[sizeof(MASKS) + SERIAL_SIZE] = MASKS "/" MASK_DIRECTORY;

	if (!S_ISDIR(like->st_mode) || below.count > 0)
		snprintf(entry, sizeof(entry), MASKS "/%llu", mask_store->serial++);
	if (!S_ISDIR(like->st_mode)) {
		TRY(shown_file_write(mask_store->fd, entry, like));
	} else if (below.count > 0) {
		TRY(make_entry(mask_store->fd, entry, S_IFDIR | SHOWN_FILE_DIRECTORY));
		auto_close int dir_fd = TRY(rooted_open_literal(mask_store->fd, entry, O_PATH));
		TRY(shown_files_write(below, path, dir_fd));
	}
	auto_close int mask_fd = TRY(clone_entry(mask_store->sealed_fd, entry + sizeof(MASKS)));
	return mount_attach(mask_fd, target_fd, path);
}

int mask_store_keep_hub(struct mask_store *mask_store, int mount_fd)
{
	auto_close int place_fd = TRY(open_new_directory(mask_store->fd, HUB));
	return mount_attach(mount_fd, place_fd, "the masks' file system");
}

int mask_store_shown_file(struct mask_store *mask_store, int target_fd, const char *path)
{
	auto_close int top_fd =
		TRY(rooted_open_literal(mask_store->fd, HUB "/" SHOWN_FILES, O_PATH));
	auto_close int fd = TRY(rooted_open_literal(top_fd, path + 1, O_PATH | O_NOFOLLOW));
	auto_close int mask_fd = TRY(mount_clone(fd, false, path));
	TRY(mount_restrict(mask_fd, MOUNT_INERT | MOUNT_ATTR_RDONLY, path));
	return mount_attach(mask_fd, target_fd, path);
}

int mask_store_clone_from_hub(struct mask_store *mask_store, const char *entry, const char *name)
{
	auto_arena struct arena arena = { 0 };
	int fd = open_tree(mask_store->fd, arena_printf(&arena, HUB "/%s", entry),
			   OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_SYMLINK_NOFOLLOW);

	return fd < 0 ? fail_errno("open the view of %s", name) : fd;
}

int mask_store_clone_view(struct mask_store *mask_store, size_t number, const char *name)
{
	char entry[SERIAL_SIZE];

	snprintf(entry, sizeof(entry), "%zu", number);
	return mask_store_clone_from_hub(mask_store, entry, name);
}

bool mask_store_is_hub(const struct mask_store *mask_store, dev_t device)
{
	struct statx hub;

	return statx(mask_store->fd, HUB, AT_STATX_DONT_SYNC, 0, &hub) == 0 &&
	       makedev(hub.stx_dev_major, hub.stx_dev_minor) == device;
}

static int attach_read_only(struct mask_store *mask_store, const char *entry, int target_fd,
			    const char *name)
{
	auto_close int mount_fd = TRY(clone_entry(mask_store->fd, entry));
	TRY(mount_restrict(mount_fd, MOUNT_ATTR_RDONLY, name));
	return mount_attach(mount_fd, target_fd, name);
}

int mask_store_blank(struct mask_store *mask_store, int target_fd, bool is_directory,
		     const char *name)
{
	return attach_read_only(mask_store, is_directory ? BLANK_DIRECTORY : BLANK_FILE, target_fd,
				name);
}

int mask_store_show(struct mask_store *mask_store, int target_fd, struct bytes content,
		    const struct stat *like, const char *name)
{
	const struct timespec times[] = { like->st_mtim, like->st_mtim };
	char entry[SERIAL_SIZE];

	snprintf(entry, sizeof(entry), "%llu", mask_store->serial++);
	auto_close int fd = openat(mask_store->fd, entry, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				   0444 | (like->st_mode & S_IXUSR));
	if (fd < 0 || fd_write_all(fd, content.data, content.size) < 0 ||
	    (like->st_mtim.tv_sec && futimens(fd, times) < 0))
		return fail_errno("make a copy of %s", name);
	return attach_read_only(mask_store, entry, target_fd, name);
}

static int write_live(int store_fd, const struct supplied_file *copy, const struct stat *like)
{
	const struct timespec times[] = { { 0 }, like->st_mtim };
	auto_close int fd =
		openat(store_fd, copy->live->entry, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		       live_file_mode(copy->live));

	if (fd < 0 && errno == EEXIST)
		return 0;
	if (fd < 0 || fd_write_all(fd, copy->content.data, copy->content.size) < 0 ||
	    futimens(fd, times) < 0)
		return fail_errno("make a copy of %s", copy->path);
	/* An owner for whom the container has no number has no rights there either. */
	if (fchown(fd, like->st_uid, like->st_gid) < 0 && errno != EINVAL && errno != EPERM)
		return fail_errno("set the owner of the copy of %s", copy->path);
	return 0;
}

int mask_store_show_live(struct mask_store *mask_store, int target_fd,
			 const struct supplied_file *copy, const struct stat *like,
			 bool is_read_only)
{
	TRY(write_live(mask_store->fd, copy, like));
	if (is_read_only)
		return attach_read_only(mask_store, copy->live->entry, target_fd, copy->path);
	auto_close int mount_fd = TRY(clone_entry(mask_store->fd, copy->live->entry));
	return mount_attach(mount_fd, target_fd, copy->path);
}

int mask_store_mirror(struct mask_store *mask_store, int directory_fd, bool recursive,
		      const char *name)
{
	/* If the bind were shared, a mount in it would appear on the directory itself. */
	const struct mount_attr apart = { .attr_set = MOUNT_ATTR_RDONLY,
					  .propagation = MS_PRIVATE };

	auto_close int bind_fd = TRY(mount_clone(directory_fd, recursive, name));
	TRY(mount_change(bind_fd, apart, true, name));
	return keep_attached(mask_store, &bind_fd);
}
