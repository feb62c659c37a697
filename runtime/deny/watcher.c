#include "deny/watcher.h"

#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "deny/view.h"
#include "deny/watch/open_in_tree.h"

/* Between two reads of the events. */
#define DIRECTORIES_PER_TURN 64
/* Unwatched directories are polled, with at most a tenth of a processor. */
#define POLL_MIN_MS 50
#define POLL_REST_FACTOR 9

#define RESCAN_WAIT_MS 10000

#define NEVER INT64_MAX

static int prepare(struct watcher *watcher)
{
	change_policy_prepare(&watcher->change_policy);
	watcher->exposure = EXPOSURE_NONE;
	watch_set_prepare(&watcher->watch_set, &watcher->change_policy, &watcher->staleness,
			  &watcher->exposure);
	watcher->copies = LIVE_COPIES_NONE;
	return adoption_prepare(&watcher->adoption, watcher->change_policy.repairer.tree.plan);
}

int watcher_reserve(struct watcher *watcher, const struct deny_plan *plan)
{
	return reservations_hold(&watcher->capturer.arena, plan, &watcher->capturer.reservations);
}

void watcher_unreserve(struct watcher *watcher)
{
	capture_pause(&watcher->capturer, true);
}

int watcher_prepare(struct watcher *watcher, const struct deny_plan *plan, bool is_named,
		    denial_handler *report, exposure_handler *end, void *context)
{
	if (is_named)
		TRY(staleness_prepare(&watcher->staleness, plan));
	watcher->change_policy = (struct change_policy){ .repairer.tree.plan = plan,
							 .capturer = &watcher->capturer,
							 .report = report,
							 .context = context };
	TRY(holding_prepare(&watcher->holding, plan));
	watcher->capturer.authors.tree = &watcher->change_policy.repairer.tree;
	watcher->capturer.holding = &watcher->holding;
	watcher->capturer.repairer = &watcher->change_policy.repairer;
	TRY(root_moves_prepare(&watcher->change_policy.arena, plan, &watcher->held_roots));
	TRY(prepare(watcher));
	planned_listen(&watcher->change_policy.planned);
	exposure_begin(&watcher->exposure, &watcher->change_policy, end);
	return 0;
}

void watcher_begin(struct watcher *watcher, const struct channel_fds *tree)
{
	struct repairer *repairer = &watcher->change_policy.repairer;

	repair_prepare(repairer, repairer->tree.plan, tree, 0);
	live_copies_begin(&watcher->copies, &watcher->change_policy, view_settle);
	watcher->due_ms = clock_ms() + WATCHER_DELAY_MS;
	thread_hasten();
}

static void take_adoptions(struct watcher *watcher)
{
	for (const char *path; (path = adoption_next(&watcher->adoption));)
		change_policy_check_later(&watcher->change_policy, path);
}

/* Starts a pass over the unwatched directories when one is due. Returns when the next is. */
static int64_t keep_polling(struct watch_set *watch_set, struct polling *polling)
{
	int64_t now = clock_ms();

	if (polling->began_ms && watch_set->due.count == 0) {
		polling->due_ms =
			now + MAX(POLL_MIN_MS, POLL_REST_FACTOR * (now - polling->began_ms));
		polling->began_ms = 0;
	}
	if (!polling->began_ms && now >= polling->due_ms &&
	    watch_set->unwatched.count + watch_set->due.count > 0) {
		polling->began_ms = now;
		watch_set_retry(watch_set);
	}
	return watch_set->unwatched.count > 0 ? polling->due_ms : NEVER;
}

static int take_turn(struct watcher *watcher)
{
	struct watch_set *watch_set = &watcher->watch_set;

	TRY(root_moves_check(&watcher->held_roots));
	TRY(exposure_check(&watcher->exposure));
	TRY(watch_set_take_events(watch_set));
	take_adoptions(watcher);
	keep_polling(watch_set, &watcher->polling);
	TRY(watch_set_advance(watch_set, DIRECTORIES_PER_TURN));
	watcher->due_ms = keep_polling(watch_set, &watcher->polling);
	if (watch_set->due.count > 0 ||
	    staleness_advance(&watcher->staleness, DIRECTORIES_PER_TURN))
		watcher->due_ms = 0;
	TRY(exposure_catch_up(&watcher->exposure, &watcher->due_ms));
	TRY(live_copies_catch_up(&watcher->copies, &watcher->due_ms));
	if (!watcher->change_policy.is_idle)
		capture_catch_up(&watcher->capturer, &watcher->due_ms);
	return change_policy_catch_up(&watcher->change_policy, &watcher->due_ms);
}

int watcher_run(struct watcher *watcher, int stop_fd, int call_fd)
{
	for (;;) {
		struct pollfd sources[] = { { stop_fd, POLLIN },
					    { call_fd, POLLIN },
					    CHANGES_EVENTS(&watcher->watch_set.changes),
					    EXPOSURE_EVENTS(&watcher->exposure),
					    CHANGES_EVENTS(&watcher->copies.changes),
					    { watcher->adoption.event_fd, POLLIN } };
		int timeout_ms =
			watcher->due_ms == NEVER ? -1 : (int)MAX(watcher->due_ms - clock_ms(), 0);
		if (TEMP_FAILURE_RETRY(poll(sources, ARRAY_SIZE(sources), timeout_ms)) < 0)
			return fail_errno("wait for changes");
		if (sources[0].revents || sources[1].revents)
			return !sources[0].revents;
		TRY(take_turn(watcher));
	}
}

int watcher_settle(struct watcher *watcher)
{
	watch_set_retry(&watcher->watch_set);
	stillness_expect(&watcher->capturer.authors.stillness);
	TRY(take_turn(watcher));
	TRY(watch_set_advance(&watcher->watch_set, SIZE_MAX));
	TRY(live_copies_settle(&watcher->copies));
	planned_catch_up(&watcher->change_policy.planned);
	exposure_forget_absent(&watcher->exposure);
	return change_policy_conclude(&watcher->change_policy);
}

bool watcher_is_stale(struct watcher *watcher)
{
	return staleness_check(&watcher->staleness);
}

struct bytes watcher_describe(struct arena *arena, const struct watcher *watcher)
{
	return older_describe(arena, watcher->change_policy.repairer.tree.plan);
}

int watcher_add_older(struct watcher *watcher, const struct channel_fds *fds,
		      struct bytes description, unsigned serial, struct older_tree **added)
{
	struct change_policy *change_policy = &watcher->change_policy;

	*added = older_new(change_policy->repairer.tree.plan, fds, description, serial);
	(*added)->next = change_policy->older;
	change_policy->older = *added;
	return older_cover_all(*added);
}

void watcher_drop_older(struct watcher *watcher, struct older_tree *tree)
{
	struct older_tree **link = &watcher->change_policy.older;

	while (*link != tree)
		link = &(*link)->next;
	*link = tree->next;
	older_free(tree);
}

int watcher_set_idle(struct watcher *watcher, bool is_idle)
{
	TRY(watcher_settle(watcher));
	const bool was_idle = watcher->change_policy.is_idle;
	watcher->change_policy.is_idle = is_idle && !watcher->change_policy.older;
	if (watcher->change_policy.is_idle)
		capture_pause(&watcher->capturer, false);
	return was_idle && !is_idle ? capture_resume(&watcher->capturer) : 0;
}

/*
 * A check of all the tree with no directory renamed meanwhile is the proof that none has dodged it.
 */
static int prove(struct watch_set *watch_set, enum deny_scan_race scan_race)
{
	int64_t deadline_ms = INT64_MAX;

	if (scan_race == SCAN_RACE_MOVED)
		watch_set_distrust(watch_set, "/");
	watch_set->is_rescanning = true;
	while (clock_ms() < deadline_ms) {
		watch_set->saw_rename = watch_set->saw_unwatched_change = false;
		watch_set_retry(watch_set);
		TRY(watch_set_advance(watch_set, SIZE_MAX));
		TRY(watch_set_take_events(watch_set));
		if (!watch_set->saw_rename && !watch_set->saw_unwatched_change &&
		    watch_set->due.count == 0) {
			watch_set->is_rescanning = false;
			return 0;
		}
		deadline_ms = MIN(deadline_ms, clock_ms() + RESCAN_WAIT_MS);
		if (watch_set->saw_unwatched_change) /* until its stamp can be trusted */
			usleep(TICK_NS / 1000);
	}
	return fail(
		EBUSY,
		"a denied file could be missed, as directories keep %s, or use --mount-budget 0",
		watch_set->saw_unwatched_change
			? "changing and not all can be watched; to fix: raise the limits in /proc/sys/fs/fanotify"
			: "being renamed; to fix: stop what renames them");
}

int watcher_rescan_until_stable(struct watcher *watcher, enum deny_scan_race scan_race)
{
	watcher->change_policy.is_idle = true;
	TRY(prove(&watcher->watch_set, scan_race));
	TRY(change_policy_conclude(&watcher->change_policy));
	watcher->change_policy.is_idle = false;
	return 0;
}

/* In a sandbox, the mounts have moved too. While it was idle, whatever is new is the host's. */
static int sweep_moved(struct watcher *watcher)
{
	struct change_policy *change_policy = &watcher->change_policy;
	const struct deny_plan *plan = change_policy->repairer.tree.plan;

	root_moves_follow(&change_policy->arena, &watcher->held_roots, plan);
	TRY(change_policy->is_idle
		    ? 0
		    : watcher_sweep_alone(plan, change_policy->report, change_policy->context));
	ledger_clear(&change_policy->ledger);
	return 0;
}

int watcher_sweep(struct watcher *watcher)
{
	if (root_moves_check(&watcher->held_roots) < 0)
		return sweep_moved(watcher);
	watcher->change_policy.ended = true;
	take_adoptions(watcher);
	int result = exposure_check(&watcher->exposure);
	result = last_failure(result, watch_set_take_events(&watcher->watch_set));
	result = last_failure(result, live_copies_settle(&watcher->copies));
	result = last_failure(result, watch_set_sweep(&watcher->watch_set));
	result = last_failure(result, change_policy_conclude(&watcher->change_policy));
	return last_failure(result, change_policy_inherit(&watcher->change_policy));
}

int watcher_sweep_alone(const struct deny_plan *plan, denial_handler *report, void *context)
{
	static struct watcher watcher;

	watcher.change_policy =
		(struct change_policy){ .repairer.tree = { .plan = plan, .root_fd = TREE_ON_HOST },
					.capturer = &watcher.capturer,
					.report = report,
					.context = context };
	TRY(prepare(&watcher));
	return watcher_sweep(&watcher);
}

void watcher_release(struct watcher *watcher)
{
	changes_close(&watcher->watch_set.changes);
	changes_close(&watcher->staleness.changes);
	planned_close(&watcher->change_policy.planned);
	exposure_close(&watcher->exposure);
	changes_close(&watcher->copies.changes);
}
