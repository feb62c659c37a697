#include "deny/masks/served_mask.h"

#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/mount.h"
#include "base/text.h"

#define PREFIX "mask."

enum name_part {
	PART_SERIAL,
	PART_MODE,
	PART_SIZE,
	PART_SECONDS,
	PART_NANOSECONDS,
	PARTS
};

/* The kernel itself refuses what this lacks. All else reaches the hub, which refuses it. */
static mode_t mode_like(mode_t mode)
{
	return S_ISDIR(mode) ? S_IFDIR | 0111 : S_IFREG | S_IWUSR | (mode & S_IXUSR);
}

int served_mask_attach(struct mask_store *mask_store, int target_fd, const struct stat *like,
		       const char *path)
{
	auto_arena struct arena arena = { 0 };

	/* To connect to a socket is to write, which would not reach the hub. */
	if (S_ISSOCK(like->st_mode))
		return false;
	const char *name = arena_printf(&arena, PREFIX "%llu.%u.%ju.%ju.%ld", mask_store->serial++,
					mode_like(like->st_mode), (uintmax_t)like->st_size,
					(uintmax_t)like->st_mtim.tv_sec, like->st_mtim.tv_nsec);
	auto_close int mask_fd = mask_store_clone_from_hub(mask_store, name, path);
	if (mask_fd < 0)
		return false;
	TRY(mount_attach(mask_fd, target_fd, path));
	return true;
}

bool served_mask_is_at(const struct mask_store *mask_store, int fd)
{
	struct statx status;

	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MODE, &status) == 0 &&
	       status.stx_mode == mode_like(status.stx_mode) &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
	       mask_store_is_hub(mask_store, makedev(status.stx_dev_major, status.stx_dev_minor));
}

bool served_mask_parse(struct arena *arena, const char *name, struct served_mask *mask)
{
	auto_arena struct arena scratch = { 0 };
	const string_list parts = text_split(&scratch, text_after(name, PREFIX) ?: "", ".");
	uint64_t numbers[PARTS];

	for (size_t i = 0; i < PARTS; i++)
		if (parts.count != PARTS || !text_to_u64(parts.items[i], UINT64_MAX, &numbers[i]))
			return false;
	*mask = (struct served_mask){ .name = arena_strdup(arena, name),
				      .mode = (mode_t)numbers[PART_MODE],
				      .size = numbers[PART_SIZE],
				      .mtime = { .tv_sec = (time_t)numbers[PART_SECONDS],
						 .tv_nsec = (long)numbers[PART_NANOSECONDS] } };
	return true;
}
