/* The library that a sandbox's programs preload (preload.c), which paddock carries in itself. */
#pragma once

#include "held/preload.h"
#include "spec/findings.h"

/* Its bytes, for a sandbox whose guarded mount points have these names. */
struct bytes held_library(struct arena *arena, const string_list *names);

/* Adds it to LD_PRELOAD, after the caller's own. */
void held_library_preload(struct arena *arena, string_list *env);
