#include "deny/watch/stillness.h"

#include <sys/param.h>

#include "base/clock.h"
#include "deny/watch/activity.h"

#define PAUSE_MIN_MS 2
#define PAUSE_MAX_MS 1000

/* A sample is not taken at one stroke, so it counts only if the next is the same. */
int64_t stillness_check(struct stillness *stillness, const struct deny_tree *tree)
{
	const uint64_t sample = activity_fingerprint(tree->root_fd);

	if (sample != ACTIVITY_UNKNOWN && sample == stillness->sample)
		return stillness->since_ns;
	stillness->sample = sample;
	stillness->since_ns = sample == ACTIVITY_UNKNOWN ? 0 : clock_ns(CLOCK_REALTIME);
	return 0;
}

void stillness_expect(struct stillness *stillness)
{
	stillness->pause_ms = PAUSE_MIN_MS;
	stillness->due_ms = clock_ms() + PAUSE_MIN_MS;
}

void stillness_catch_up(struct stillness *stillness, const struct deny_tree *tree, int64_t *due_ms)
{
	if (clock_ms() >= stillness->due_ms) {
		stillness_check(stillness, tree);
		stillness->pause_ms = MIN(2 * MAX(stillness->pause_ms, PAUSE_MIN_MS), PAUSE_MAX_MS);
		stillness->due_ms = clock_ms() + stillness->pause_ms;
	}
	*due_ms = MIN(*due_ms, stillness->due_ms);
}
