/* The text of --help. contrib/manual makes the manual pages and completions from it. */
#pragma once

#include "cli/options.h"

/* `title` is the command as it is typed. `commands` are those below it, or NULL. */
void help_print(struct arena *arena, const char *title, const struct command *command,
		const struct command *const *commands);
