/*
 * The mask store: a small tmpfs, mounted in the container's tree and then covered, so that only a
 * descriptor reaches it. It is the source of every mask, and holds the mounts that pin directories.
 * Every call that mounts must be made in the container's mount namespace, with a umask of 0.
 */
#pragma once

#include "deny/masks/shown_file.h"

struct mask_store {
	int fd;
	/*
	 * Its masks, seen through an overlay whose mounter had no capability to override their
	 * mode. The kernel checks the mounter as well as the caller, so these refuse even root.
	 */
	int sealed_fd;
	unsigned long long
		serial; /* names the next entry; each helper counts in a range of its own */
};

#define MASK_STORE_NONE                   \
	{                                 \
		.fd = -1, .sealed_fd = -1 \
	}

void mask_store_close(struct mask_store *mask_store);

/* Mounts a mask store on a directory. The caller must cover it, by a mount on `mask_store->fd`. */
int mask_store_open(struct mask_store *mask_store, int store_point_fd);

/* Mounts a mask store under a directory that every container has, and that looks the same
 * afterwards. */
int mask_store_open_hidden(struct mask_store *mask_store, int root_fd);

/* Makes the mask store ready for mask_store_mask(). Needs /proc, and an overlay if
 * `against_override`. */
int mask_store_seal(struct mask_store *mask_store, bool against_override);

/* Makes a directory in the mask store, and opens it. */
int mask_store_make_directory(struct mask_store *mask_store);

/* A mount of the mask store's directory `layer_fd` in which no capability overrides a mode. */
int mask_store_seal_layer(struct mask_store *mask_store, int layer_fd);

/* Covers `target_fd` with something that refuses everything: a file `like` it, or a directory. */
int mask_store_mask(struct mask_store *mask_store, int target_fd, const struct stat *like,
		    struct shown_files below, const char *path);

/* Attaches the views' hub, and covers `target_fd` with the shown file that it has for `path`. */
int mask_store_keep_hub(struct mask_store *mask_store, int mount_fd);
int mask_store_shown_file(struct mask_store *mask_store, int target_fd, const char *path);

/* A detached mount of an entry of the hub, or of its view with this number. */
int mask_store_clone_from_hub(struct mask_store *mask_store, const char *entry, const char *name);
int mask_store_clone_view(struct mask_store *mask_store, size_t number, const char *name);
bool mask_store_is_hub(const struct mask_store *mask_store, dev_t device);

/* Covers `target_fd` with an empty, read-only file or directory. */
int mask_store_blank(struct mask_store *mask_store, int target_fd, bool is_directory,
		     const char *name);

/*
 * Covers `target_fd` with a read-only file that has this content, and the mtime and mode of `like`.
 */
int mask_store_show(struct mask_store *mask_store, int target_fd, struct bytes content,
		    const struct stat *like, const char *name);

/* The same with a copy that can change. It is made once, and mounted again after a replacement. */
int mask_store_show_live(struct mask_store *mask_store, int target_fd,
			 const struct supplied_file *copy, const struct stat *like,
			 bool is_read_only);

/* A read-only bind of a directory, in the mask store. */
int mask_store_mirror(struct mask_store *mask_store, int directory_fd, bool recursive,
		      const char *name);
