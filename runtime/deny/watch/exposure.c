#include "deny/watch/exposure.h"

#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/interlock.h"
#include "base/log.h"
#include "base/path.h"
#include "deny/watch/activity.h"
#include "deny/watch/open_in_tree.h"

/* A file that loses its name has one link fewer, which counts as a change of its attributes. */
#define BELL_EVENTS (IN_ATTRIB | IN_MOVE_SELF)

/* The kernel's queue holds 16,384 events, which takes longer than this to fill. */
#define BATCH_MS 20
/* Fingerprints are taken this often, but with at most a hundredth of a processor. */
#define SAMPLE_MS 250
#define SAMPLE_REST_FACTOR 100

struct guarded_file {
	const char *path;
	bool had_mask;
	struct file_identity masked; /* which file was under it */
	bool is_absent;
	bool is_news;
	/* Since it was last judged: */
	unsigned changes;    /* of its name */
	bool is_opened;	     /* by a process that nothing has cleared */
	bool awaits_creator; /* whose open follows the creation, and was not yet queued */
};

static const struct deny_plan *plan_of(const struct exposure *exposure)
{
	return exposure->change_policy->repairer.tree.plan;
}

void exposure_listen(struct exposure *exposure, const char *path)
{
	if (exposure->change_policy)
		listening_add(&exposure->opens, plan_of(exposure), path, IN_OPEN);
}

static struct guarded_file *file_at(struct exposure *exposure, const char *path)
{
	struct guarded_file *file = map_get_text(&exposure->files, path);

	if (!file) {
		file = arena_new(&exposure->arena, struct guarded_file);
		file->path = arena_strdup(&exposure->arena, path);
		map_put_text(&exposure->files, file->path, file);
	}
	return file;
}

/* Returns which file is at `path`. */
static struct file_identity ring_for(struct exposure *exposure, const char *path)
{
	auto_arena struct arena arena = { 0 };
	const char *host_path = deny_host_path(&arena, plan_of(exposure), path);
	int fds_before[] = { exposure->bell.fanotify_fd, exposure->bell.inotify_fd };

	if (!host_path)
		return (struct file_identity){ 0 };
	struct file_identity identity = changes_identify(host_path);
	changes_watch_path(&exposure->bell, host_path, BELL_EVENTS);
	if (exposure->bell.fanotify_fd != fds_before[0])
		interlock_trip_on(exposure->bell.fanotify_fd);
	if (exposure->bell.inotify_fd != fds_before[1])
		interlock_trip_on(exposure->bell.inotify_fd);
	return identity;
}

static void guard(struct exposure *exposure, const char *path, struct file_identity identity)
{
	auto_arena struct arena arena = { 0 };
	struct guarded_file *file = file_at(exposure, path);

	file->had_mask = true;
	file->masked = identity;
	file->is_absent = false;
	exposure_listen(exposure, path_parent(&arena, path));
}

void exposure_begin(struct exposure *exposure, struct change_policy *change_policy,
		    exposure_handler *end)
{
	const struct deny_plan *plan = change_policy->repairer.tree.plan;

	exposure->change_policy = change_policy;
	exposure->end = end;
	exposure->sample_due_ms = clock_ms() + SAMPLE_MS;
	list_each(mount, &plan->mounts)
		if (mount->mechanism == DENY_MASK && mount->match_count == 1 &&
		    !mount->matches->is_directory)
			guard(exposure, mount->path, ring_for(exposure, mount->path));
	if (plan->config->agent.workspace)
		exposure_listen(exposure, plan->config->agent.workspace);
}

static bool is_denied(const struct exposure *exposure, const char *path)
{
	return deny_judge(plan_of(exposure)->rules, path, false).access == ACCESS_DENIED;
}

static enum mask_state mask_state_of(const struct exposure *exposure, const char *path)
{
	return repair_mask_state(&exposure->change_policy->repairer, path);
}

int exposure_follow(struct exposure *exposure, const char *path)
{
	if (!exposure->change_policy || exposure->change_policy->ended ||
	    !is_denied(exposure, path))
		return 0;
	/* Its events must be judged first, or they would pass for those of a replacement. */
	TRY(exposure_check(exposure));
	struct file_identity identity = ring_for(exposure, path);
	if (!file_at(exposure, path)->is_news && mask_state_of(exposure, path) == MASK_IN_PLACE)
		guard(exposure, path, identity);
	return 0;
}

static void make_news(struct exposure *exposure, struct guarded_file *file)
{
	if (!file->is_news)
		list_push(&exposure->arena, &exposure->news, file);
	file->is_news = true;
}

/* Whether the kernel names the process behind the current event, and that is the host's. */
static bool is_by_host(const struct exposure *exposure)
{
	pid_t pid = exposure->opens.changes.process;

	return pid == getpid() ||
	       (pid > 0 && config_unshares(plan_of(exposure)->config, CLONE_NEWPID) &&
		activity_is_hosts(pid));
}

/* `events` are all those of one process. Only the host can make the first change to a masked name.
 */
static void note_events(struct exposure *exposure, struct guarded_file *file, uint32_t events)
{
	bool changes_name = events & (ARRIVALS | DEPARTURES);
	bool takes_it_away = file->changes > 0 &&
			     (events & IN_MOVED_FROM || (events & IN_DELETE && events & IN_OPEN));

	if (!changes_name && file->changes == 0 &&
	    changes_is_of(&exposure->opens.changes, &file->masked))
		return;
	if (!changes_name && file->awaits_creator)
		file->awaits_creator = false;
	else if (!changes_name || takes_it_away)
		file->is_opened = file->is_opened || !is_by_host(exposure);
	file->awaits_creator |= (events & (IN_CREATE | IN_OPEN)) == IN_CREATE;
	file->changes += changes_name;
	make_news(exposure, file);
}

/* Any file that has lost its mask meanwhile may have been opened. */
static void note_overflow(struct exposure *exposure)
{
	size_t position = 0;

	for (struct guarded_file *file; (file = map_next(&exposure->files, &position));) {
		if (!file->had_mask || mask_state_of(exposure, file->path) != MASK_MISSING)
			continue;
		file->changes++;
		file->is_opened = true;
		make_news(exposure, file);
	}
}

static void take_event(void *context, const char *path, uint32_t events)
{
	struct exposure *exposure = context;

	exposure->has_heard = true;
	if (!path)
		note_overflow(exposure);
	else if (is_denied(exposure, path))
		note_events(exposure, file_at(exposure, path), events);
}

static int take_events(struct exposure *exposure)
{
	return listening_take(&exposure->opens, take_event, exposure);
}

/*
 * A new file can be opened a moment before the kernel tells of its name. The directory is locked
 * until then, and a listing waits for that.
 */
static void await_rename(const struct exposure *exposure, const char *path)
{
	auto_arena struct arena arena = { 0 };
	auto_close int fd =
		open_on_host(plan_of(exposure), path_parent(&arena, path), O_PATH | O_DIRECTORY);
	auto_closedir DIR *dir = fd < 0 ? NULL : dir_list(fd);

	if (dir)
		dir_next(dir);
}

static bool may_have_run(const struct exposure *exposure)
{
	const struct change_policy *change_policy = exposure->change_policy;

	return !change_policy->is_idle &&
	       (exposure->activity == ACTIVITY_UNKNOWN ||
		exposure->activity != activity_fingerprint(change_policy->repairer.tree.root_fd));
}

static bool is_hosts_secret(const struct exposure *exposure, const struct guarded_file *file)
{
	const struct deny_source *source = deny_source_of(plan_of(exposure), file->path);

	return (source && !source->writable) || file->had_mask;
}

void exposure_forget_absent(struct exposure *exposure)
{
	size_t position = 0;

	for (struct guarded_file *file; (file = map_next(&exposure->files, &position));)
		file->had_mask &= !file->is_absent || file->is_news;
}

static int accuse(struct exposure *exposure, const struct guarded_file *file)
{
	auto_arena struct arena arena = { 0 };
	const struct change_policy *change_policy = exposure->change_policy;
	const struct deny_plan *plan = plan_of(exposure);
	struct denial denial = change_policy_denial(&arena, plan, DENIAL_EXPOSED, file->path,
						    deny_judge(plan->rules, file->path, false));

	if (is_hosts_secret(exposure, file)) {
		interlock_shut();
		exposure->has_ended_container = true;
		const char *message = arena_printf(
			&arena,
			"%s was opened while the host was changing it and it had no mask, so the sandbox was ended; rotate the secrets in it",
			denial.target);
		exposure->end(message, change_policy->context);
		return fail(EACCES, "%s", message);
	}
	denial.grant = NULL;
	if (!change_policy->ended)
		change_policy->report(&denial, change_policy->context);
	return 0;
}

static void forget_events(struct guarded_file *file)
{
	file->changes = 0;
	file->is_opened = file->awaits_creator = false;
}

/* Returns whether the host has changed the name again, so that a gap may still be open. */
static int close_gap(struct exposure *exposure, struct guarded_file *file)
{
	unsigned changes = file->changes;

	/* This comes first, so that the next replacement is never silent. */
	struct file_identity identity = ring_for(exposure, file->path);
	TRY(change_policy_check(exposure->change_policy, file->path, false));
	TRY(take_events(exposure));
	enum mask_state state = mask_state_of(exposure, file->path);
	if (state == MASK_MISSING) {
		await_rename(exposure, file->path);
		TRY(take_events(exposure));
	}
	bool is_changed_again = file->changes > changes;
	/* The change policy may have found no secret in it. */
	bool is_ordinary =
		state == MASK_MISSING && !is_changed_again && !exposure->change_policy->ended;
	if (file->is_opened && !is_ordinary && may_have_run(exposure))
		TRY(accuse(exposure, file));
	forget_events(file);
	file->changes = is_changed_again;
	if (state == MASK_IN_PLACE)
		guard(exposure, file->path, identity);
	else if (state == MASK_NO_FILE)
		file->is_absent = true;
	file->had_mask &= !is_ordinary;
	return is_changed_again;
}

/* Returns whether the file must be judged again. */
static int judge(struct exposure *exposure, struct guarded_file *file)
{
	if (file->changes == 0 && file->had_mask &&
	    mask_state_of(exposure, file->path) != MASK_IN_PLACE) {
		await_rename(exposure, file->path);
		TRY(take_events(exposure));
	}
	if (file->changes > 0)
		return close_gap(exposure, file);
	forget_events(file);
	return false;
}

static int ignore_event(UNUSED void *context, UNUSED int watch, UNUSED uint32_t events,
			UNUSED const char *name)
{
	return 0;
}

static bool has_open_gap(const struct exposure *exposure)
{
	list_each(file, &exposure->news)
		if ((*file)->changes > 0 || (*file)->is_opened)
			return true;
	return false;
}

int exposure_check(struct exposure *exposure)
{
	struct pollfd sources[] = { CHANGES_EVENTS(&exposure->opens.changes),
				    CHANGES_EVENTS(&exposure->bell) };
	size_t kept = 0;

	if (!exposure->change_policy || exposure->has_ended_container ||
	    (exposure->news.count == 0 && poll(sources, ARRAY_SIZE(sources), 0) == 0))
		return 0;
	interlock_hold();
	TRY(changes_take(&exposure->bell, ignore_event, NULL));
	TRY(take_events(exposure));
	/* What becomes news meanwhile waits for the next check: a busy host could go on for ever.
	 */
	for (size_t i = 0, count = exposure->news.count; i < exposure->news.count; i++) {
		struct guarded_file *file = exposure->news.items[i];
		file->is_news = i >= count || TRY(judge(exposure, file));
		if (file->is_news)
			exposure->news.items[kept++] = file;
	}
	exposure->news.count = kept;
	if (!has_open_gap(exposure))
		interlock_release();
	return 0;
}

/* A fingerprint counts only once a later check has found that no gap was open before it. */
static int sample_and_check(struct exposure *exposure)
{
	int64_t began_ms = clock_ms();
	uint64_t activity = activity_fingerprint(exposure->change_policy->repairer.tree.root_fd);

	exposure->sample_due_ms =
		clock_ms() + MAX(SAMPLE_MS, SAMPLE_REST_FACTOR * (clock_ms() - began_ms));
	TRY(exposure_check(exposure));
	if (has_open_gap(exposure))
		return 0;
	bool is_asleep = activity != ACTIVITY_UNKNOWN && activity == exposure->activity;
	if (is_asleep && !exposure->is_asleep)
		log_debug("every thread of the container is asleep");
	exposure->is_asleep = is_asleep;
	exposure->activity = activity;
	return 0;
}

int exposure_catch_up(struct exposure *exposure, int64_t *due_ms)
{
	bool is_idle = exposure->change_policy->is_idle;
	int64_t now = clock_ms();

	TRY(!is_idle && now >= exposure->sample_due_ms ? sample_and_check(exposure)
						       : exposure_check(exposure));
	exposure->batch_due_ms = exposure->has_heard ? now + BATCH_MS : 0;
	exposure->has_heard = false;
	if (!is_idle)
		*due_ms = MIN(*due_ms, exposure->sample_due_ms);
	if (exposure->batch_due_ms)
		*due_ms = MIN(*due_ms, exposure->batch_due_ms);
	if (exposure->news.count > 0)
		*due_ms = 0;
	return 0;
}

void exposure_close(struct exposure *exposure)
{
	changes_close(&exposure->opens.changes);
	changes_close(&exposure->bell);
}
