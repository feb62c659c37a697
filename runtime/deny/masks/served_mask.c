#include "deny/masks/served_mask.h"

#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/mount.h"

#define FILE_MARK 'f'
#define DIRECTORY_MARK 'd'
#define SLASH_MARK '\1'
#define NAME_BYTES_MAX 1024 /* in FUSE */

static char *replace_all(char *text, char old, char new)
{
	for (char *at = text; (at = strchr(at, old));)
		*at = new;
	return text;
}

int served_mask_attach(struct mask_store *mask_store, int target_fd, mode_t mode, const char *path)
{
	auto_arena struct arena arena = { 0 };

	/* To connect to a socket is to write, which would not reach the hub. */
	if (S_ISSOCK(mode) || strlen(path) >= NAME_BYTES_MAX || strchr(path, SLASH_MARK))
		return false;
	char *name = arena_printf(&arena, "%c%s", S_ISDIR(mode) ? DIRECTORY_MARK : FILE_MARK, path);
	auto_close int mask_fd =
		mask_store_clone_from_hub(mask_store, replace_all(name, '/', SLASH_MARK), path);
	if (mask_fd < 0)
		return false;
	TRY(mount_attach(mask_fd, target_fd, path));
	return true;
}

bool served_mask_is_at(const struct mask_store *mask_store, int fd)
{
	struct statx status;

	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MODE, &status) == 0 &&
	       (status.stx_mode == SERVED_FILE_MODE || status.stx_mode == SERVED_DIRECTORY_MODE) &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
	       mask_store_is_hub(mask_store, makedev(status.stx_dev_major, status.stx_dev_minor));
}

const char *served_mask_parse(struct arena *arena, const char *name, mode_t *mode)
{
	if ((*name != FILE_MARK && *name != DIRECTORY_MARK) || name[1] != SLASH_MARK)
		return NULL;
	*mode = *name == FILE_MARK ? SERVED_FILE_MODE : SERVED_DIRECTORY_MODE;
	return replace_all(arena_strdup(arena, name + 1), SLASH_MARK, '/');
}
