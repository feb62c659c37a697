/* For the targets that reach a command: it is checked, and never run. meson.build wraps these. */
#pragma once

#include "fuzz.h"
#include "hooks/review/capture.h"

#define PADDOCK "/bin/paddock"

int __wrap_program_find_paddock(struct arena *arena, const char **path);
int __wrap_capture_run(struct arena *arena, const struct capture *capture, struct captured *result);

static void check_command(const string_list *words);

int __wrap_program_find_paddock(UNUSED struct arena *arena, const char **path)
{
	*path = PADDOCK;
	return 0;
}

int __wrap_capture_run(UNUSED struct arena *arena, const struct capture *capture,
		       struct captured *result)
{
	check_command(&capture->words);
	*result = (struct captured){ "output" };
	return 0;
}
