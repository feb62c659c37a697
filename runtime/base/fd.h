/* Descriptors: scoped ownership, whole writes, and closing strays. A negative number is "none". */
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include "base/macro.h"

/* Closes `*fd` if it is open, and marks it so. Keeps errno. */
void fd_close(int *fd);
#define auto_close CLEANUP(fd_close)

void dir_close(DIR **dir);
#define auto_closedir CLEANUP(dir_close)

/* Hands ownership out of a scoped variable. */
static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Like write(2), but for all the bytes, waiting even if `fd` is non-blocking. Sets errno. */
int fd_write_all(int fd, const void *bytes, size_t size);

/* Closes every descriptor from `first` up that is not in `keep`. */
int fd_close_others(int first, const int *keep, size_t keep_count);

/* Points stdin, stdout and stderr at /dev/null. */
int fd_detach_stdio(void);

/* Opens the directory behind `fd`, which may be O_PATH, for listing. NULL sets errno. */
DIR *dir_list(int fd);

/* The next entry other than "." and "..". At the end it is NULL with errno 0. */
struct dirent *dir_next(DIR *dir);
