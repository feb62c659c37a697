/* Where tools keep settings that may hold tokens. Each table ends with a row of zeros. */
#pragma once

#include "secrets/redact.h"

struct tool_file {
	enum settings_format format;
	const char *name;	      /* its usual place, if it has one */
	const char *variable, *below; /* another place: `below` in what the variable names */
};

extern const struct tool_file tool_files_of_home[];    /* below the home directory */
extern const struct tool_file tool_files_of_system[];  /* below "/" */
extern const struct tool_file tool_files_of_project[]; /* in any directory */

/* Whether a word of `text` is a program that reads this file of the home directory. */
bool tool_file_is_named(const struct tool_file *file, struct bytes text);
