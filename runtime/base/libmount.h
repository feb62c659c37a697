/*
 * libmount, for the kernel's mount table and for option strings in mount(8)'s syntax. With the
 * three libraries that it needs it takes as long to load as a command takes to run, so it is loaded
 * on first use.
 */
#pragma once

#include <libmount/libmount.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/library.h"

struct libmount {
	LIBRARY_FUNCTION(mnt_optstr_next_option);
	LIBRARY_FUNCTION(mnt_new_table);
	LIBRARY_FUNCTION(mnt_unref_table);
	LIBRARY_FUNCTION(mnt_table_parse_stream);
	LIBRARY_FUNCTION(mnt_table_next_fs);
	LIBRARY_FUNCTION(mnt_new_iter);
	LIBRARY_FUNCTION(mnt_free_iter);
	LIBRARY_FUNCTION(mnt_fs_get_id);
	LIBRARY_FUNCTION(mnt_fs_get_parent_id);
	LIBRARY_FUNCTION(mnt_fs_get_devno);
	LIBRARY_FUNCTION(mnt_fs_get_root);
	LIBRARY_FUNCTION(mnt_fs_get_target);
	LIBRARY_FUNCTION(mnt_fs_get_fstype);
	LIBRARY_FUNCTION(mnt_fs_get_vfs_options);
	LIBRARY_FUNCTION(mnt_fs_get_fs_options);
};

/* Valid once libmount_load() has succeeded. */
extern struct libmount libmount;

/* Starts loading it on another thread, which libmount_load() joins. Do that before any clone. */
void libmount_load_ahead(void);

/* From one thread at a time. Can be repeated. */
int libmount_load(void);

struct mount_row {
	int id, parent_id;
	dev_t device;
	const char *root; /* the directory of the file system that the mount shows */
	const char *target, *type;
	const char *options; /* the file system's own */
	bool read_only;
};

typedef LIST(struct mount_row) mount_table;

/* The caller's mounts, in the kernel's order. `proc_fd` is its /proc, or AT_FDCWD for "/proc". */
int mount_table_read(struct arena *arena, int proc_fd, mount_table *table);
