/*
 * Refusals of files, kept until their command ends. The commands of a named sandbox share the
 * helper's channel, on which a report would go to whichever of them reads first.
 */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "spec/denial.h"

struct refusals {
	pthread_mutex_t lock;
	struct kept_refusal *first, **end;
	struct map kept; /* by their commands and texts */
};

void refusals_prepare(struct refusals *self);

/* From any thread. `command` is an init, or 0 if it has none of its own. */
void refusals_keep(struct refusals *self, pid_t command, const struct denial *denial);

/* Passes on and forgets those that were kept for `command`. */
void refusals_hand_over(struct refusals *self, pid_t command, denial_handler *report,
			void *context);
