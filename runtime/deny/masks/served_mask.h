/*
 * A mask that the hub serves, so that the helper hears of each refusal (view/masks.h). Its name in
 * the hub tells all that `stat` is to show, so it costs one lookup. Where there is no hub, a mask
 * comes from the mask store, and refuses in silence.
 */
#pragma once

#include "deny/masks/mask_store.h"

struct served_mask {
	const char *name;
	mode_t mode;
	uint64_t size;
	struct timespec mtime;
};

/* Returns whether `target_fd` now has such a mask, which is `like` it. */
int served_mask_attach(struct mask_store *mask_store, int target_fd, const struct stat *like,
		       const char *path);

/* Whether `fd` is such a mask. */
bool served_mask_is_at(const struct mask_store *mask_store, int fd);

/* False if this name in the hub is no mask's. */
bool served_mask_parse(struct arena *arena, const char *name, struct served_mask *mask);
