/* What a sandbox does with one use of one path, why, and the narrowest way to allow it. */
#pragma once

#include "sandbox/sandbox.h"
#include "spec/denial.h"
#include "tree/location.h"

enum file_use {
	USE_READ,	    /* of a socket, that is to connect */
	USE_WRITE,	    /* the file's content, or a new file */
	USE_MAKE_DIRECTORY, /* as USE_WRITE, where a new one is known to be a directory */
	USE_REPLACE,	    /* the name itself: removing or renaming it */
};

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_DENIED,
	OBSTACLE_PROTECTED,
	OBSTACLE_READ_ONLY,
	OBSTACLE_HIDDEN, /* the host has it, and the sandbox shows something else there */
	OBSTACLE_SOCKET,
	OBSTACLE_DEVICE,
};

struct verdict {
	enum obstacle obstacle;
	struct denial denial;	  /* with no obstacle, `source` says why, and there is no grant */
	struct location location; /* in the sandbox; on the host if the sandbox does not show it */
	bool host_refuses;	  /* the use would fail with no sandbox too */
};

/* `path` is absolute, and may lead through links. Safe on any one thread. */
struct verdict verdict_on(struct arena *arena, const struct sandbox_plan *plan, enum file_use use,
			  const char *path);

/* Whether the obstacle might be OBSTACLE_HIDDEN or OBSTACLE_DEVICE. Needs no plan. */
bool verdict_may_hide(struct arena *arena, const struct sandbox *sandbox, const char *path);

/* For a denial's target: `path` as the value of an option, given where the command starts. */
const char *verdict_grant_word(struct arena *arena, const struct sandbox *sandbox,
			       const char *path);

/* Whether the administrator's layer makes every `option`, such as "--write", count for nothing. */
bool verdict_option_is_closed(const struct sandbox *sandbox, const char *option);

/* "denied", "read-only", ... */
const char *obstacle_name(enum obstacle obstacle);
