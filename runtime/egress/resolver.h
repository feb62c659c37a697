/*
 * Lookups on the host, by its own rules (getaddrinfo). Answers are kept for a moment, and threads
 * that want the same name share one, so a burst of connections costs one lookup.
 */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/map.h"
#include "egress/address.h"

#define ADDRESSES_MAX 32

struct addresses {
	struct address items[ADDRESSES_MAX];
	size_t count;
};

/* Starts zeroed. Any thread may use it. */
struct resolver {
	pthread_mutex_t lock;
	struct arena arena;
	struct map answers;
};

/*
 * A host's addresses, in the order to try them. `optional` is for a caller that can do without:
 * the wait is short, and a failure is remembered for longer.
 */
int resolver_look_up(struct resolver *resolver, const struct endpoint *host, bool optional,
		     struct addresses *addresses);
