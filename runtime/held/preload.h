/*
 * What the preloaded library (preload.c) and a view say to one another. The library sets an
 * extended attribute of this name, which the kernel passes on without a look at the file, and which
 * nothing stores.
 */
#pragma once

#include <stdint.h>

#define HELD_LIBRARY_PATH "/dev/.paddock/libheld.so"

#define PRELOAD_ATTRIBUTE "system.paddock"

enum preload_verb {
	PRELOAD_ASK, /* succeeds in a view that holds changes */
	PRELOAD_REMOVE,
	PRELOAD_CREATE,
	PRELOAD_FIND, /* fails with ENOENT for a mount point that is to be left out of listings */
};

struct preload_call {
	uint32_t verb;
	uint32_t mode; /* with the file's type */
};

/* In the library's bytes, the names of the mount points follow this, each with a slash after it. */
#define PRELOAD_NAMES_MARK "paddock's mount points:/"
#define PRELOAD_NAMES_SIZE 2048
