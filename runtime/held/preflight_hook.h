/* What the preloaded library and sandbox/git/preflight.c agree on. */
#pragma once

#include <stdbool.h>

/* Its first line lists the commands that it checks, such as " git-switch rm ". */
#define PREFLIGHT_PATH "/dev/.paddock/preflight"

/* The script's status when the command must not run. */
#define PREFLIGHT_REFUSED 77

/* How many more words than `words` has, with its NULL, preflight_wrap() may write. */
#define PREFLIGHT_EXTRA_WORDS 3
#define PREFLIGHT_SHELL "/bin/sh"

/*
 * A static git loads no library. If the program at `path` is one, this writes to `wrapped` the
 * arguments with which PREFLIGHT_SHELL makes the check and then runs it.
 */
__attribute__((visibility("hidden"))) bool
preflight_wrap(const char *path, const char *const *words, const char **wrapped);
