/* Hiding the host's Unix sockets, on kernels whose Landlock cannot refuse a connection. */
#pragma once

#include "spec/agent.h"

/* The absolute paths in `table`, which has the format of /proc/net/unix, each once. */
string_list sockets_parse(struct arena *arena, const char *table);

/* Denies each socket that is bound in the caller's network namespace, unless it is lifted. */
int sockets_hide(struct arena *arena, struct agent_policy *agent);
