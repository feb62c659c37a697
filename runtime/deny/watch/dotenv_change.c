#include "deny/watch/dotenv_change.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "deny/spare/evidence.h"
#include "deny/spared.h"
#include "deny/watch/open_in_tree.h"

/* A path that has had a mask gets another at once, without the delay of reading the file. */
bool dotenv_change_matters(const struct change_policy *change_policy, const char *path)
{
	const struct deny_plan *plan = change_policy->repairer.tree.plan;

	if (!deny_spared_file(plan, path) &&
	    (!deny_judge(plan->rules, path, false).can_be_spared ||
	     deny_dotenv_finding(plan, path) ||
	     deny_judge_protection(plan->rules, path, false).access != ACCESS_ORDINARY))
		return false;
	return !planned_has(&change_policy->planned, path) &&
	       !map_get_text(&change_policy->closed, path);
}

static bool look_at(const struct deny_tree *tree, const char *path, struct statx *status)
{
	auto_close int fd = open_in_tree(tree, path, O_PATH | O_NOFOLLOW);

	return fd >= 0 && statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
				STATX_TYPE | STATX_INO | STATX_CTIME, status) == 0;
}

static enum dotenv_change weigh(struct evidence *evidence,
				const struct change_policy *change_policy, const char *path,
				const struct statx *file)
{
	struct arena *arena = evidence->arena;
	const bool is_open =
		S_ISREG(file->stx_mode) && !(file->stx_attributes & STATX_ATTR_MOUNT_ROOT);
	struct statx directory = { 0 };
	struct stat status;

	if (look_at(&change_policy->repairer.tree, path_parent(arena, path), &directory) &&
	    is_open && evidence_is_published(evidence, path, directory.stx_ino))
		return DOTENV_PUBLISHED;
	const struct dotenv_subject subject = { .path = path,
						.top = git_outer_top(arena, &evidence->files, path),
						.is_fresh = !change_policy->is_idle };
	evidence->last_path = arena_printf(arena, "%s\xff", path);
	if (is_open && evidence_is_eligible(evidence, &subject) &&
	    evidence_clears(evidence, &subject, &status))
		return DOTENV_SPARED;
	evidence_note_secret(evidence, path, directory.stx_ino);
	return DOTENV_SECRET;
}

/* The plan still takes the file for ordinary, so nothing else would explain its refusal. */
static void close_file(struct change_policy *change_policy, const char *path,
		       const struct dotenv_finding *planned)
{
	struct arena *arena = &change_policy->arena;

	map_put_text(&change_policy->closed, arena_strdup(arena, path), change_policy);
	if (!planned || change_policy->is_idle)
		return;
	struct denial denial = change_policy_denial(arena, change_policy->repairer.tree.plan,
						    "write", path, planned->verdict);
	denial.operation = "read";
	denial.source = "built-in defaults, since it now has a value that may be a secret";
	change_policy->report(&denial, change_policy->context);
}

enum dotenv_change dotenv_change_judge(struct change_policy *change_policy, const char *path)
{
	const struct deny_tree *tree = &change_policy->repairer.tree;
	const struct dotenv_finding *planned = deny_spared_file(tree->plan, path);
	auto_arena struct arena arena = { 0 };
	CLEANUP(evidence_end) struct evidence evidence = { 0 };
	struct statx before, after;

	if (map_get_text(&change_policy->closed, path))
		return DOTENV_SECRET;
	if (!dotenv_change_matters(change_policy, path))
		return DOTENV_UNAFFECTED;
	/* Whatever takes the place of one that has gone is the subject of another event. */
	if (!look_at(tree, path, &before))
		return deny_is_blind(errno) || errno == EACCES ? DOTENV_SECRET : DOTENV_SPARED;
	if (planned && planned->stamp.inode == before.stx_ino &&
	    planned->stamp.ctime_ns == (int64_t)statx_time_ns(before.stx_ctime))
		return DOTENV_SPARED;
	evidence_begin(&evidence, &arena, tree->plan);
	const enum dotenv_change change = weigh(&evidence, change_policy, path, &before);
	if (change == DOTENV_SECRET && !look_at(tree, path, &after) && errno == ENOENT)
		return DOTENV_SPARED;
	record_save(&evidence.record);
	if (change == DOTENV_SECRET)
		close_file(change_policy, path, planned);
	return change;
}
