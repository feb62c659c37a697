/* Escape sequences, for a terminal that understands them and for nothing else. */
#pragma once

#include "base/arena.h"

/* The values are those of SGR. */
enum paint {
	PAINT_BOLD = 1,
	PAINT_RED = 31,
	PAINT_GREEN = 32,
	PAINT_YELLOW = 33,
};

/* Whether `fd` is a terminal that is not a dumb one. */
bool paint_has_screen(int fd);

/* `text`, for stdout. It is painted if that is a screen, and NO_COLOR is unset or empty. */
const char *paint(struct arena *arena, enum paint paint, const char *text);
