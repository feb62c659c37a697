#include "deny/watch/change_policy.h"

#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "base/thread.h"
#include "deny/masks/reservation.h"
#include "deny/watch/content_check.h"
#include "deny/watch/dotenv_change.h"
#include "deny/watch/quarantine.h"

/* Lets git or tar finish with a new path, which they would fail at if it moved under them. */
#define SETTLE_MS 300
/* A killed helper's container may write for this long after the ledger's last entry. */
#define LAST_WRITE_NS NS_PER_SECOND

struct suspect {
	const char *path;
	int64_t due_ms; /* 0 unless it is waiting to be moved */
};

void change_policy_prepare(struct change_policy *change_policy)
{
	const struct deny_tree *tree = &change_policy->repairer.tree;

	ledger_prepare(&change_policy->ledger, &change_policy->arena, tree->plan);
	planned_prepare(&change_policy->planned, tree);
	list_each(mount, &tree->plan->mounts)
		change_policy->has_views |=
			mount->mechanism == DENY_VIEW && tree->root_fd != TREE_ON_HOST;
}

static dev_t device_of(const struct seen_path *seen)
{
	return makedev(seen->status.stx_dev_major, seen->status.stx_dev_minor);
}

static const char *short_path(const struct deny_plan *plan, const char *path)
{
	return path_shorten(path, plan->config->agent.workspace);
}

struct denial change_policy_denial(struct arena *arena, const struct deny_plan *plan,
				   const char *operation, const char *path,
				   struct deny_verdict verdict)
{
	const struct rule *rule = verdict.rule;
	struct denial denial = { .operation = operation,
				 .target = short_path(plan, path),
				 .rule = rule->text,
				 .source = rule->source };

	if (rule->line > 0)
		denial.source =
			arena_printf(arena, "%s:%u", short_path(plan, rule->source), rule->line);
	if (verdict.built_in)
		denial.grant = arena_printf(arena, "%s %s",
					    text_equal(operation, "read") ? "--read" : "--write",
					    text_shell_word(arena, denial.target));
	return denial;
}

static struct deny_verdict protection_of(const struct change_policy *change_policy,
					 const char *path, bool is_directory)
{
	return deny_judge_protection(change_policy->repairer.tree.plan->rules, path, is_directory);
}

static struct suspect *suspect(struct change_policy *change_policy, const char *path)
{
	struct suspect *found = map_get_text(&change_policy->suspects, path);

	if (!found) {
		found = arena_new(&change_policy->arena, struct suspect);
		found->path = arena_strdup(&change_policy->arena, path);
		map_put_text(&change_policy->suspects, found->path, found);
	}
	return found;
}

static void report_held(const struct change_policy *change_policy, const string_list *paths)
{
	const struct deny_plan *plan = change_policy->repairer.tree.plan;

	list_each(path, paths) {
		const struct rule *rule = protection_of(change_policy, *path, false).rule;
		change_policy->report(&(struct denial){ .operation = DENIAL_HELD,
							.target = short_path(plan, *path),
							.rule = rule ? rule->text : NULL,
							.source = rule ? rule->source : "git" },
				      change_policy->context);
	}
}

static int move_aside(struct change_policy *change_policy, const struct seen_path *seen,
		      struct bytes replacement)
{
	auto_arena struct arena arena = { 0 };
	const struct deny_tree *tree = &change_policy->repairer.tree;
	struct deny_verdict verdict =
		protection_of(change_policy, seen->path, S_ISDIR(seen->status.stx_mode));
	const char *moved_to = NULL;

	int r = quarantine_move(&arena, tree, seen->path, replacement, &moved_to);
	string_list taken = { 0 };
	if (moved_to && r == 0 &&
	    capture_applies(change_policy->capturer, seen->path, seen->status.stx_mode) &&
	    capture_take(&arena, change_policy->capturer, seen->path, moved_to, &taken) == 0) {
		report_held(change_policy, &taken);
		change_policy->moved++;
		suspect(change_policy, seen->path);
		return change_policy->ended ? 0
					    : capture_replace(change_policy->capturer, seen->path,
							      S_ISDIR(seen->status.stx_mode));
	}
	if (moved_to) {
		struct denial denial =
			change_policy_denial(&arena, tree->plan, "create", seen->path, verdict);
		denial.moved_to = short_path(tree->plan, moved_to);
		change_policy->report(&denial, change_policy->context);
		change_policy->moved++;
	}
	return r == -ELOOP || r == -ENOTDIR ? 0 : unless_vanished(r);
}

/* Empty, and not about to be masked: a process inside it could then fill it unseen. */
static bool is_idle_directory(const struct change_policy *change_policy, const char *path)
{
	if (deny_judge(change_policy->repairer.tree.plan->rules, path, true).access ==
	    ACCESS_DENIED)
		return false;
	auto_close int fd = open_in_tree(&change_policy->repairer.tree, path, O_PATH);
	auto_closedir DIR *dir = fd < 0 ? NULL : dir_list(fd);

	return dir && !dir_next(dir);
}

/* The outermost new protected path is the one to move, with all that it holds. */
static const char *outermost(const struct change_policy *change_policy, struct arena *arena,
			     const char *path)
{
	for (;;) {
		const char *parent = path_parent(arena, path);
		struct seen_path seen;
		if (protection_of(change_policy, parent, true).access != ACCESS_PROTECTED ||
		    planned_sight(&change_policy->planned, parent, &seen) < 0 || seen.is_mount)
			return path;
		path = parent;
	}
}

void change_policy_check_later(struct change_policy *change_policy, const char *path)
{
	struct suspect *waiting = suspect(change_policy, path);

	if (waiting->due_ms == 0) {
		waiting->due_ms = clock_ms() + SETTLE_MS;
		list_push(&change_policy->arena, &change_policy->waiting, waiting);
		ledger_add(&change_policy->ledger, path);
	}
}

static int cover(struct change_policy *change_policy, const char *path, bool is_directory,
		 enum file_access access)
{
	const struct deny_plan *plan = change_policy->repairer.tree.plan;

	/* An older tree's own helper mounts its views. A git directory gets one from the next plan.
	 */
	if (access == ACCESS_PROTECTED && plan->holds && !path_is_gits(plan, path) &&
	    capture_applies(change_policy->capturer, path, is_directory ? S_IFDIR : S_IFREG))
		return capture_attach(change_policy->capturer, path);
	TRY(repair_cover(&change_policy->repairer, path, access));
	return older_cover(change_policy->older, path, is_directory, access);
}

/* What an earlier sandbox has left was there at this one's start, which then proves nothing. */
static bool is_hosts(struct change_policy *change_policy, const char *path)
{
	if (change_policy->is_inheriting)
		return false;
	return change_policy->is_idle || capture_was_still(change_policy->capturer, path) ||
	       capture_is_hosts(change_policy->capturer, path);
}

/* An earlier command may have left itself a second link, through which a mount would not hold. */
static int take_out_of_reach(struct change_policy *change_policy, const struct seen_path *seen,
			     struct bytes replacement)
{
	const bool is_directory = S_ISDIR(seen->status.stx_mode);

	if ((!is_directory && seen->status.stx_nlink > 1) || !is_hosts(change_policy, seen->path))
		return move_aside(change_policy, seen, replacement);
	planned_add(&change_policy->planned, seen->path);
	if (change_policy->ended)
		return 0;
	TRY(cover(change_policy, seen->path, is_directory, ACCESS_PROTECTED));
	/* A command that opened it before the mount could still change it. */
	if (!change_policy->is_idle && !capture_was_still(change_policy->capturer, seen->path)) {
		capture_expose(change_policy->capturer, seen->path);
		suspect(change_policy, seen->path);
	}
	return 0;
}

/* Returns a change_policy_advice. A path of no known kind is moved only once it is `due`. */
static int judge_new(struct change_policy *change_policy, const struct seen_path *seen, bool due)
{
	auto_arena struct arena arena = { 0 };
	mode_t mode = seen->status.stx_mode;
	struct content_verdict content_verdict = content_check(
		&arena, &change_policy->repairer.tree, seen->path, mode, change_policy->concluding);

	switch (content_verdict.result) {
	case CONTENT_INERT:
		return CHANGE_POLICY_ENTER_NEW;
	case CONTENT_HARMLESS:
		suspect(change_policy, seen->path);
		return CHANGE_POLICY_WATCH_WRITES;
	case CONTENT_HARMFUL:
		/* Its installer has yet to make it executable, and nothing runs it unasked. */
		if (!due && path_lies_in(seen->path, "hooks") &&
		    capture_applies(change_policy->capturer, seen->path, mode) &&
		    !change_policy->is_idle &&
		    !capture_was_still(change_policy->capturer, seen->path)) {
			change_policy_check_later(change_policy, seen->path);
			return CHANGE_POLICY_NOTHING;
		}
		return take_out_of_reach(change_policy, seen, content_verdict.harmless_part);
	case CONTENT_UNKNOWN_KIND:
		break;
	}
	const char *top = outermost(change_policy, &arena, seen->path);
	if (!due && top == seen->path && !change_policy->is_idle &&
	    capture_was_still(change_policy->capturer, top))
		return take_out_of_reach(change_policy, seen, (struct bytes){ 0 })
			       ?: CHANGE_POLICY_ENTER_NEW;
	if (!due) {
		change_policy_check_later(change_policy, top);
		return CHANGE_POLICY_ENTER_NEW;
	}
	if (quarantine_is_name(path_name(seen->path)) ||
	    (S_ISDIR(mode) && is_idle_directory(change_policy, seen->path)))
		return CHANGE_POLICY_NOTHING;
	return take_out_of_reach(change_policy, seen, (struct bytes){ 0 });
}

/* Returns a change_policy_advice. The host's own file is hidden by the view, and may be exposed. */
static int check_behind_view(struct change_policy *change_policy, const struct seen_path *seen,
			     bool due)
{
	auto_arena struct arena arena = { 0 };
	const char *exposed = capture_exposed_at(change_policy->capturer, seen->path);
	string_list taken = { 0 };

	if (!exposed || change_policy->is_idle)
		return CHANGE_POLICY_ENTER;
	if (due)
		TRY(capture_take_again(&arena, change_policy->capturer, exposed, &taken));
	else
		change_policy_check_later(change_policy, exposed);
	report_held(change_policy, &taken);
	return S_ISDIR(seen->status.stx_mode) ? CHANGE_POLICY_ENTER_NEW
					      : CHANGE_POLICY_WATCH_WRITES;
}

/* Returns whether it is another sandbox's reservation, which this one now shares. */
static int share_reservation(struct change_policy *change_policy, const struct seen_path *seen)
{
	const mode_t mode = seen->status.stx_mode;

	if (!is_reservation(mode, seen->status.stx_size) || seen->is_mount || seen->is_read_only ||
	    !capture_applies(change_policy->capturer, seen->path, mode) ||
	    (S_ISDIR(mode) && !is_idle_directory(change_policy, seen->path)))
		return false;
	if (!change_policy->ended && !change_policy->is_idle) {
		TRY(capture_replace(change_policy->capturer, seen->path, S_ISDIR(mode)));
		change_policy_check_later(change_policy, seen->path);
	}
	return true;
}

/* Returns a change_policy_advice. What a second process may have written is held, if it can be. */
static int check_uncovered(struct change_policy *change_policy, const struct seen_path *seen,
			   bool due)
{
	const char *path = seen->path;
	const mode_t mode = seen->status.stx_mode;

	if (!due && !change_policy->ended && planned_is_unfinished(&change_policy->planned, seen)) {
		change_policy_check_later(change_policy, path);
		return CHANGE_POLICY_WATCH_WRITES;
	}
	if (!planned_is_hosts(&change_policy->planned, path, S_ISDIR(mode)))
		return judge_new(change_policy, seen, due);
	if (!change_policy->ended)
		TRY(cover(change_policy, path, S_ISDIR(mode), ACCESS_PROTECTED));
	if (planned_renew(&change_policy->planned, path) && !change_policy->is_idle &&
	    !path_is_gits(change_policy->repairer.tree.plan, path) &&
	    capture_applies(change_policy->capturer, path, mode)) {
		capture_expose(change_policy->capturer, path);
		return check_behind_view(change_policy, seen, due || change_policy->ended);
	}
	return change_policy->ended ? CHANGE_POLICY_NOTHING : CHANGE_POLICY_ENTER;
}

static int check_as_is(struct change_policy *change_policy, const char *path, bool due)
{
	struct seen_path seen;

	int r = planned_sight(&change_policy->planned, path, &seen);
	if (deny_is_blind(-r))
		return r;
	if (r < 0 || protection_of(change_policy, path, S_ISDIR(seen.status.stx_mode)).access !=
			     ACCESS_PROTECTED)
		return CHANGE_POLICY_NOTHING;
	if (capture_is_view(change_policy->capturer, device_of(&seen)) ||
	    ((seen.is_mount || seen.is_read_only) &&
	     capture_exposed_at(change_policy->capturer, path)))
		return check_behind_view(change_policy, &seen, due);
	if (TRY(share_reservation(change_policy, &seen)))
		return S_ISDIR(seen.status.stx_mode) ? CHANGE_POLICY_ENTER_NEW
						     : CHANGE_POLICY_WATCH_WRITES;
	if (!seen.is_mount && !seen.is_read_only)
		return check_uncovered(change_policy, &seen, due);
	return change_policy->ended ? CHANGE_POLICY_NOTHING : CHANGE_POLICY_ENTER;
}

struct check {
	struct change_policy *change_policy;
	const char *path;
	bool due;
};

static int check_as_container(void *context)
{
	const struct check *check = context;

	TRY(repair_take_container_ids(&check->change_policy->repairer));
	return check_as_is(check->change_policy, check->path, check->due);
}

/*
 * Returns a change_policy_advice. A view answers only to ids that the container maps, as ours may
 * not be.
 */
static int check_protected(struct change_policy *change_policy, const char *path, bool due)
{
	if (change_policy->has_views)
		list_each(mount, &change_policy->repairer.tree.plan->mounts)
			if (mount->mechanism == DENY_VIEW && path_below(path, mount->path))
				return thread_run(check_as_container,
						  &(struct check){ .change_policy = change_policy,
								   .path = path,
								   .due = due });
	return check_as_is(change_policy, path, due);
}

static int refresh_overlays(struct change_policy *change_policy)
{
	if (!change_policy->overlays_stale || change_policy->ended)
		return 0;
	change_policy->overlays_stale = false;
	return repair_overlays(&change_policy->repairer);
}

static int check_denied(struct change_policy *change_policy, const char *path, bool is_directory)
{
	TRY(refresh_overlays(change_policy));
	return cover(change_policy, path, is_directory, ACCESS_DENIED);
}

/* A view answers for all below it, also after the host has renamed its directory. */
static bool is_view(const struct change_policy *change_policy, const char *path)
{
	struct seen_path seen;

	return change_policy->has_views &&
	       planned_sight(&change_policy->planned, path, &seen) == 0 && seen.is_mount &&
	       !repair_is_hosts_own(&change_policy->repairer, path, device_of(&seen));
}

static bool is_redacted_by_view(const struct change_policy *change_policy, const char *path)
{
	struct seen_path seen;

	return holding_judge(change_policy->repairer.tree.plan, path, false).access ==
		       ACCESS_PROTECTED &&
	       planned_sight(&change_policy->planned, path, &seen) == 0 &&
	       capture_is_view(change_policy->capturer, device_of(&seen));
}

int change_policy_check(struct change_policy *change_policy, const char *path, bool is_directory)
{
	const struct deny_rules *rules = change_policy->repairer.tree.plan->rules;
	enum file_access access = deny_judge(rules, path, is_directory).access;
	enum dotenv_change change =
		is_directory ? DOTENV_UNAFFECTED : dotenv_change_judge(change_policy, path);

	if (change == DOTENV_PUBLISHED || change == DOTENV_SPARED)
		return change == DOTENV_SPARED ? CHANGE_POLICY_WATCH_WRITES : CHANGE_POLICY_NOTHING;
	if (change == DOTENV_SECRET)
		access = ACCESS_DENIED;
	if (access == ACCESS_DENIED && is_redacted_by_view(change_policy, path))
		return CHANGE_POLICY_NOTHING;
	if (access == ACCESS_ORDINARY)
		return is_directory && !is_view(change_policy, path) ? CHANGE_POLICY_ENTER
								     : CHANGE_POLICY_NOTHING;
	if (access == ACCESS_PROTECTED)
		return check_protected(change_policy, path, false);
	/* It may be protected as well, and a mask would leave it in force on the host. */
	const bool is_protected =
		protection_of(change_policy, path, is_directory).access == ACCESS_PROTECTED;
	if (is_protected && !planned_is_hosts(&change_policy->planned, path, is_directory))
		TRY(check_protected(change_policy, path, true));
	if (change_policy->ended)
		return CHANGE_POLICY_NOTHING;
	TRY(check_denied(change_policy, path, is_directory));
	if (is_protected)
		planned_renew(&change_policy->planned, path);
	return CHANGE_POLICY_NOTHING;
}

static void stop_waiting(struct change_policy *change_policy)
{
	list_each(each, &change_policy->waiting)
		(*each)->due_ms = 0;
	change_policy->waiting_done = change_policy->waiting.count = 0;
	ledger_clear(&change_policy->ledger);
}

int change_policy_catch_up(struct change_policy *change_policy, int64_t *due_ms)
{
	for (; change_policy->waiting_done < change_policy->waiting.count;
	     change_policy->waiting_done++) {
		struct suspect *next = change_policy->waiting.items[change_policy->waiting_done];
		if (next->due_ms > clock_ms()) {
			*due_ms = next->due_ms < *due_ms ? next->due_ms : *due_ms;
			break;
		}
		next->due_ms = 0;
		TRY(check_protected(change_policy, next->path, true));
	}
	if (change_policy->waiting_done == change_policy->waiting.count)
		stop_waiting(change_policy);
	return refresh_overlays(change_policy);
}

int change_policy_conclude(struct change_policy *change_policy)
{
	auto_arena struct arena arena = { 0 };
	string_list paths = { 0 };
	size_t position = 0;
	int result = 0;

	for (const struct suspect *each; (each = map_next(&change_policy->suspects, &position));)
		list_push(&arena, &paths, each->path);
	change_policy->concluding = true;
	/* Moving one file can leave another pointing at nothing, so go on until none moves. */
	for (size_t moved_before = SIZE_MAX; moved_before != change_policy->moved && result == 0;) {
		moved_before = change_policy->moved;
		list_each(path, &paths)
			result = last_failure(result, check_protected(change_policy, *path, true));
	}
	change_policy->concluding = false;
	if (result == 0)
		stop_waiting(change_policy);
	string_list held = { 0 };
	if (capture_conclude(&arena, change_policy->capturer, &held) < 0)
		log_warning("%s", error_message());
	report_held(change_policy, &held);
	return result;
}

/* The container saw it as the user's, so only the host's own files can show it for what it is. */
static int judge_inherited(const char *path, int64_t latest_ns, void *context)
{
	struct change_policy *on_host = context;
	struct seen_path seen;

	if (planned_sight(&on_host->planned, path, &seen) < 0 || seen.is_mount ||
	    seen.is_read_only || seen_path_birth_ns(&seen) > latest_ns + LAST_WRITE_NS ||
	    protection_of(on_host, path, S_ISDIR(seen.status.stx_mode)).access != ACCESS_PROTECTED)
		return 0;
	return judge_new(on_host, &seen, true);
}

int change_policy_inherit(struct change_policy *change_policy)
{
	static struct change_policy on_host;

	on_host = (struct change_policy){
		.repairer.tree = { .plan = change_policy->repairer.tree.plan,
				   .root_fd = TREE_ON_HOST },
		.capturer = change_policy->capturer,
		.report = change_policy->report,
		.context = change_policy->context,
		.ended = true,
		.concluding = true,
		.is_inheriting = true
	};
	on_host.planned.tree = &on_host.repairer.tree;
	on_host.planned.writers = LISTENING(MERGING_BY_NAME);
	return ledger_inherit(&change_policy->ledger, judge_inherited, &on_host);
}
