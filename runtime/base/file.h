/* Whole files, and the private directories in which paddock keeps its own. */
#pragma once

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"

/* A file's content. A NUL that `size` does not count follows it. */
struct bytes {
	char *data;
	size_t size;
};

/* A copy of `text`. */
struct bytes bytes_of(struct arena *arena, const char *text);

/*
 * Appends to a buffer that has the room. With no `data` it only counts, to find what room that is.
 */
static inline void bytes_put(struct bytes *out, const void *bytes, size_t size)
{
	if (out->data)
		memcpy(out->data + out->size, bytes, size);
	out->size += size;
}

static inline bool file_is_same(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* What the link at `path` holds, or NULL. Records no error. */
const char *file_link_target(struct arena *arena, const char *path);

/* Reads to the end. More than `limit` bytes is -EFBIG. `name` is for messages. */
int file_read_fd(struct arena *arena, int fd, const char *name, size_t limit, struct bytes *out);
int file_read(struct arena *arena, int dir_fd, const char *path, size_t limit, struct bytes *out);

/* A close-on-exec file in memory with this content, at its start. */
int file_in_memory(const void *data, size_t size);

/* Reads such a file whole. Its position stays as it is, since other processes share that. */
int file_read_memory(struct arena *arena, int fd, struct bytes *out);

/* One write to a file that exists, as procfs and cgroupfs want it. */
int file_write(int dir_fd, const char *path, const char *text);

/* The caller's `ulimit -f`. To pass it raises SIGXFSZ, which would end paddock or its command. */
uint64_t file_size_limit(void);

/* Creates or replaces a file, so that a reader sees the old content or the new. Not synced. */
int file_replace(int dir_fd, const char *path, const void *data, size_t size, mode_t mode);

/* Removes a file or a whole tree, following no link. An absent one is no failure. */
int file_remove_tree(int dir_fd, const char *name);

/*
 * Opens a directory that only the caller can write, making it and its parents 0700 if they are
 * absent. One that another user owns or can write is refused.
 */
int dir_open_private(const char *path);

/* Whether some process has the file open for writing. `fd` is read-only, and is closed next. */
bool file_is_being_written(int fd);
