/*
 * Tells that no process of the container has run since some moment, so that a file which is newer
 * cannot be its work. A server that waits for a request, or `sleep`, is still in this sense.
 *
 * A sample is a fingerprint (activity.h). They are taken soon after a command, then seldom.
 */
#pragma once

#include "deny/masks/cover.h"

struct stillness {
	uint64_t sample;
	int64_t since_ns; /* by the clock that stamps files; 0 if something was running */
	int64_t due_ms, pause_ms;
};

/* Takes a sample. Returns since when all has been still, or 0. */
int64_t stillness_check(struct stillness *stillness, const struct deny_tree *tree);

/* Has the next samples come soon. */
void stillness_expect(struct stillness *stillness);

/* Takes a sample if one is due, and sets `*due_ms` to the next one's time if that is sooner. */
void stillness_catch_up(struct stillness *stillness, const struct deny_tree *tree, int64_t *due_ms);
