/*
 * Builds a one-off sandbox's namespaces and mount tree while its denies are being planned. Neither
 * needs the other, and each takes about a fifth of a start.
 *
 * A thread plans. The main thread lends its memory to a go-between, which builds, waits for the
 * plan, and only then clones the first process: so that has both.
 */
#pragma once

#include "base/thread.h"
#include "lifecycle/setup.h"

struct head_start {
	struct setup *setup;
	struct thread planner;
	struct arena arena; /* the planner has the setup's */
	pid_t runtime;
	bool is_planned;
};

/* Starts `launch->make_plan`, which fills `setup->plan`. The caller must not use the arena again
 * before head_start_end(). */
int head_start_begin(struct head_start *self, struct setup *setup);

/* In the go-between. `context` is the head start. */
int head_start_build(void *context);

/* In the runtime, with the result of spawning. Returns the failure that came first in order. */
int head_start_end(struct head_start *self, int result);
