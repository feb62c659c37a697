/*
 * A mask that the hub serves, so that the helper hears of each refusal (view/masks.c). Its name in
 * the hub tells its kind and its path, so it costs one lookup. Where there is no hub, or the path
 * does not fit in a name, a mask comes from the mask store and refuses in silence.
 */
#pragma once

#include "deny/masks/mask_store.h"

/* The kernel itself refuses what these modes lack. All else reaches the hub, which refuses it. */
#define SERVED_FILE_MODE (S_IFREG | S_IWUSR)
#define SERVED_DIRECTORY_MODE (S_IFDIR | S_IXUSR)

/* Returns whether `target_fd`, which has this mode, now has such a mask. */
int served_mask_attach(struct mask_store *mask_store, int target_fd, mode_t mode, const char *path);

/* Whether `fd` is such a mask. */
bool served_mask_is_at(const struct mask_store *mask_store, int fd);

/* The path that a name in the hub stands for, with the mask's mode; or NULL. */
const char *served_mask_parse(struct arena *arena, const char *name, mode_t *mode);
