/* Where a path of the host leads, and through which links. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"

struct location {
	const char *path;  /* absolute and without links, as far as it exists */
	mode_t type;	   /* S_IF*, or 0 if nothing is there or it cannot be reached */
	string_list links; /* those followed on the way */
};

/* `path` is absolute. */
struct location location_find(struct arena *arena, const char *path);

/* The same in another tree: `to_host` says where the host has a path of it, or gives NULL. */
typedef const char *location_mapper(struct arena *arena, const void *tree, const char *path);
struct location location_find_in(struct arena *arena, const char *path, location_mapper *to_host,
				 const void *tree);

/* Opens a regular file for reading, through no link and without waiting on a FIFO. */
int location_open(const char *path, struct stat *status);

/* Reads a file that way. */
int location_read(struct arena *arena, const char *path, size_t limit, struct bytes *content);

/* `path` with a leading "~" replaced by `home`; NULL if it needs a home and there is none. */
const char *location_expand(struct arena *arena, const char *path, const char *home);
