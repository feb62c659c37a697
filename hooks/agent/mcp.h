/* A Model Context Protocol server on stdin and stdout, with one tool: the sandboxed shell. */
#pragma once

#include "base/arena.h"

/* Serves until stdin ends, and the calls that are running have been answered. */
int mcp_serve(struct arena *arena, const char *workspace);
