/* Hears what single processes do to the names in some of the container's directories. */
#pragma once

#include "base/changes.h"
#include "deny/plan.h"

#define ARRIVALS (IN_CREATE | IN_MOVED_TO)
#define DEPARTURES (IN_DELETE | IN_MOVED_FROM)

struct listening {
	struct changes changes;
	struct arena arena;
	struct map directories; /* by watch */
};

#define LISTENING(how) \
	((struct listening){ .changes = { .fanotify_fd = -1, .inotify_fd = -1, .merging = (how) } })

/* Listens in one more directory, for names that come and go, and for `events`. */
void listening_add(struct listening *listening, const struct deny_plan *plan, const char *path,
		   uint32_t events);

/* `path` is the container's. It is NULL if events were lost. */
typedef void listening_handler(void *context, const char *path, uint32_t events);

int listening_take(struct listening *listening, listening_handler *handle, void *context);
