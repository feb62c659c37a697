/* Where paddock's own programs are. */
#pragma once

#include "base/arena.h"

/* The absolute path of this program, and that of the `paddock` beside it. */
int program_find_self(struct arena *arena, const char **path);
int program_find_paddock(struct arena *arena, const char **path);
