/* What the four programs share: --help, --version, the choice of a command, and its failure. */
#pragma once

#include "cli/options.h"

struct program {
	struct command main; /* with at most two groups, of `struct global_options` */
	const struct command *const *commands; /* ends with NULL; `main` runs if none is named */
	const char *version_details;	       /* may be NULL */
	/* Runs before a command's own words are read. May be NULL. */
	int (*prepare)(struct arena *arena, struct global_options *global);
};

/* Does what `words`, which follow the program's name, ask. Returns the exit status. */
int program_run(const struct program *program, char *const *words);
