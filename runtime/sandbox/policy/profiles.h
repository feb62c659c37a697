/* The policies for wrapping a whole agent, built into the program from contrib/profiles. */
#pragma once

#include "base/file.h"

int profile_find(struct arena *arena, const char *name, struct bytes *text);
