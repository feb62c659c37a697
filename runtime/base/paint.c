#include "base/paint.h"

#include <unistd.h>

#include "base/text.h"

bool paint_has_screen(int fd)
{
	return !text_equal(getenv("TERM") ?: "dumb", "dumb") && isatty(fd);
}

const char *paint(struct arena *arena, enum paint paint, const char *text)
{
	if (*(getenv("NO_COLOR") ?: "") || !paint_has_screen(STDOUT_FILENO))
		return text;
	return arena_printf(arena, "\033[%dm%s\033[0m", (int)paint, text);
}
