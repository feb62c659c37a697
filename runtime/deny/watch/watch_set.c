#include "deny/watch/watch_set.h"

#include <linux/openat2.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/rooted.h"
#include "deny/watch/dotenv_change.h"
#include "deny/watch/watched.h"

#define NAME_EVENTS (IN_CREATE | IN_MOVED_TO | IN_DELETE | IN_MOVED_FROM)

/* Some file systems keep only even seconds. */
#define COARSE_TICK_NS (2 * NS_PER_SECOND)

static void make_due(struct watch_set *watch_set, struct watched *directory)
{
	if (!directory->is_queued)
		list_push(&watch_set->arena, &watch_set->due, directory);
	directory->is_queued = true;
}

static struct watched *add(struct watch_set *watch_set, const char *path,
			   const struct deny_source *source)
{
	struct watched *directory = calloc(1, sizeof(*directory) + strlen(path) + 1);

	if (!directory)
		abort();
	directory->source = source;
	memcpy(directory->path, path, strlen(path) + 1);
	map_put_text(&watch_set->by_path, directory->path, directory);
	make_due(watch_set, directory);
	return directory;
}

static void watch_writes_beside(struct watch_set *watch_set, const char *path)
{
	struct watched *directory =
		map_get_text(&watch_set->by_path, path_parent(&watch_set->arena, path));

	if (directory)
		directory->watches_writes = true;
}

void watch_set_prepare(struct watch_set *watch_set, struct change_policy *change_policy,
		       struct staleness *staleness, struct exposure *exposure)
{
	const struct deny_plan *plan = change_policy->repairer.tree.plan;
	char buffer[PATH_MAX];

	*watch_set = (struct watch_set){ .change_policy = change_policy,
					 .staleness = staleness,
					 .exposure = exposure,
					 .changes = CHANGES_NONE };
	for (size_t i = plan->directories.count; i-- > 0;) {
		const struct deny_directory *planned = plan->directories.items[i];
		bool in_view = planned->in_view && change_policy->has_views;
		if (in_view && !staleness->plan)
			continue;
		struct watched *directory =
			add(watch_set, deny_directory_path(planned, buffer), planned->source);
		directory->inode = planned->inode;
		directory->ctime_ns = planned->ctime_ns;
		directory->is_stamped = !planned->racy && planned->source->keeps_ctime;
		directory->in_overlay = planned->in_overlay;
		directory->is_searched = planned->listed && !in_view;
		directory->in_view = in_view;
	}
	list_each(file, &plan->ignore_files)
		watch_writes_beside(watch_set, file->path);
	list_each(file, &plan->dotenvs)
		if (file->is_spared && !file->is_published)
			watch_writes_beside(watch_set, file->path);
}

static struct watched *watchers_of(const struct watch_set *watch_set, int watch)
{
	return map_get(&watch_set->by_watch, &watch, sizeof(watch));
}

static void unlink_watch(struct watch_set *watch_set, struct watched *directory)
{
	struct watched *first = watchers_of(watch_set, directory->watch);

	if (!first)
		return;
	for (struct watched **link = &first; *link; link = &(*link)->next_alias)
		if (*link == directory) {
			*link = directory->next_alias;
			break;
		}
	if (first)
		map_put(&watch_set->by_watch, &first->watch, sizeof(first->watch), first);
	else
		map_remove(&watch_set->by_watch, &directory->watch, sizeof(directory->watch));
	directory->watch = 0;
	directory->is_trusted = false;
}

/* One that is queued or polled goes when its turn comes. */
static void forget(struct watch_set *watch_set, struct watched *directory)
{
	unlink_watch(watch_set, directory);
	if (directory->is_queued || directory->is_polled)
		return;
	map_remove(&watch_set->by_path, directory->path, strlen(directory->path));
	free(directory);
}

static void link_watch(struct watch_set *watch_set, struct watched *directory, int watch)
{
	unlink_watch(watch_set, directory);
	/* A directory has one path in each mount, so another there is its name before a rename. */
	for (struct watched *alias = watchers_of(watch_set, watch); alias;
	     alias = alias->next_alias)
		if (alias->source == directory->source) {
			forget(watch_set, alias);
			break;
		}
	directory->watch = watch;
	directory->next_alias = watchers_of(watch_set, watch);
	map_put(&watch_set->by_watch, &directory->watch, sizeof(directory->watch), directory);
}

static void watch(struct watch_set *watch_set, struct watched *directory, int fd)
{
	uint32_t events =
		NAME_EVENTS | (directory->watches_writes ? IN_MODIFY | IN_CLOSE_WRITE : 0);
	int added = changes_watch_directory(&watch_set->changes, fd, events);

	/* These are few, and each is there for a name that a rule spells out, such as ~/.netrc. */
	if (added != directory->watch && !directory->is_searched && !directory->source->writable)
		exposure_listen(watch_set->exposure, directory->path);
	if (!added)
		unlink_watch(watch_set, directory);
	else if (added != directory->watch)
		link_watch(watch_set, directory, added);
	if ((!added || directory->links_to_rules) && !directory->is_polled) {
		directory->is_polled = true;
		list_push(&watch_set->arena, &watch_set->unwatched, directory);
	}
}

/* False if the path is too long, which also keeps it from the host's own tools. */
static bool join(char path[static PATH_MAX], const char *parent, const char *name)
{
	if (strlen(parent) + 1 + strlen(name) >= PATH_MAX)
		return false;
	char *end = stpcpy(path, parent);
	if (parent[1] && *name)
		*end++ = '/';
	stpcpy(end, name);
	return true;
}

bool watched_host_path(const struct watched *directory, char path[static PATH_MAX])
{
	const struct deny_source *source = directory->source;

	return join(path, source->host_path, path_below(directory->path, source->path));
}

static void distrust(struct watch_set *watch_set, struct watched *directory)
{
	directory->is_trusted = false;
	make_due(watch_set, directory);
}

void watch_set_distrust(struct watch_set *watch_set, const char *below)
{
	size_t position = 0;

	for (struct watched *each; (each = map_next(&watch_set->by_path, &position));) {
		if (below && !path_below(each->path, below))
			continue;
		each->is_stamped &= !below;
		distrust(watch_set, each);
	}
}

static void enter(struct watch_set *watch_set, const struct watched *parent, const char *path,
		  bool is_new)
{
	const struct deny_source *source =
		deny_source_of(watch_set->change_policy->repairer.tree.plan, path);

	if (!source || !source->host_path)
		return;
	struct watched *directory = add(watch_set, path, source);
	directory->in_overlay = parent->in_overlay && source == parent->source;
	directory->is_searched = parent->is_searched;
	directory->in_view = parent->in_view && source == parent->source;
	directory->is_new = is_new;
}

/* The view guards its own tree by name. An older tree may have the real file there. */
static int check_in_view(struct change_policy *change_policy, const char *path, bool is_directory)
{
	const struct deny_rules *rules = change_policy->repairer.tree.plan->rules;

	if (change_policy->ended)
		return CHANGE_POLICY_NOTHING;
	if (change_policy->older && deny_judge(rules, path, is_directory).access == ACCESS_DENIED)
		return older_cover(change_policy->older, path, is_directory, ACCESS_DENIED);
	return CHANGE_POLICY_ENTER;
}

enum occasion {
	OCCASION_READING,
	OCCASION_REPLACEMENT, /* it is read because its directory may be another by now */
	OCCASION_ARRIVAL,
	OCCASION_WRITE,
};

static int check_entry(struct watch_set *watch_set, struct watched *parent, const char *name,
		       bool is_directory, enum occasion occasion)
{
	struct change_policy *change_policy = watch_set->change_policy;
	const struct deny_rules *rules = change_policy->repairer.tree.plan->rules;
	char path[PATH_MAX];

	if (!join(path, parent->path, name))
		return 0;
	bool is_new = occasion != OCCASION_WRITE &&
		      staleness_see(watch_set->staleness, path, is_directory,
				    parent->is_new || occasion == OCCASION_ARRIVAL);
	bool has_rules = !is_directory && !change_policy->ended && !parent->in_view &&
			 deny_is_ignore_file(name);
	int taken = has_rules ? deny_reread_ignore_file(rules, path) : 0;
	if (taken > 0)
		watch_set_distrust(watch_set, parent->path);
	int advice = TRY((parent->in_view ? check_in_view : change_policy_check)(
		change_policy, path, is_directory));
	if (map_get_text(&change_policy->closed, path))
		staleness_set(watch_set->staleness, path);
	/* Rules that cannot be taken in end the container, unless they were just moved aside. */
	if (taken < 0 && TRY(deny_reread_ignore_file(rules, path)))
		watch_set_distrust(watch_set, parent->path);
	if (has_rules && !parent->links_to_rules &&
	    deny_has_linked_ignore_file(rules, parent->path)) {
		parent->links_to_rules = true;
		make_due(watch_set, parent);
	}
	if ((has_rules || advice == CHANGE_POLICY_WATCH_WRITES) && !parent->watches_writes &&
	    !change_policy->ended) {
		parent->watches_writes = true;
		distrust(watch_set, parent);
	}
	if (!is_directory)
		return parent->in_view ? 0 : exposure_follow(watch_set->exposure, path);
	struct watched *known = map_get_text(&watch_set->by_path, path);
	/* Even if it is the same, it may have been away when something below it was checked. */
	if (known && occasion != OCCASION_READING) {
		known->is_new |= occasion == OCCASION_ARRIVAL;
		known->inode = 0;
		make_due(watch_set, known);
	}
	if (!known && (advice == CHANGE_POLICY_ENTER_NEW ||
		       (advice == CHANGE_POLICY_ENTER && deny_looks_into(rules, path))))
		enter(watch_set, parent, path, is_new);
	return 0;
}

/* The entry may be a mount that has stalled. */
static bool entry_is_directory(DIR *dir, const struct dirent *entry)
{
	int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
	struct statx status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return statx(dirfd(dir), entry->d_name, flags, STATX_TYPE, &status) == 0 &&
	       S_ISDIR(status.stx_mode);
}

/* One failure does not keep the other entries from their check. */
static int read_entries(struct watch_set *watch_set, struct watched *directory, int fd,
			bool replaced)
{
	int result = 0;

	watch_set->change_policy->overlays_stale |= directory->in_overlay;
	auto_closedir DIR *dir = dir_list(fd);
	for (const struct dirent *entry; dir && (entry = dir_next(dir));) {
		int r = check_entry(watch_set, directory, entry->d_name,
				    entry_is_directory(dir, entry),
				    replaced ? OCCASION_REPLACEMENT : OCCASION_READING);
		result = last_failure(result, r);
	}
	return deny_is_blind(errno) ? fail_errno("read %s", directory->path) : result;
}

bool watched_matches_stamp(const struct watched *directory, const struct stat *status)
{
	return directory->is_stamped && status->st_ino == directory->inode &&
	       timespec_ns(status->st_ctim) == directory->ctime_ns;
}

static void stamp(struct watched *directory, const struct stat *status, int64_t before_ns)
{
	int64_t tick_ns = status->st_ctim.tv_nsec ? TICK_NS : COARSE_TICK_NS;

	directory->inode = status->st_ino;
	directory->ctime_ns = timespec_ns(status->st_ctim);
	directory->is_stamped =
		directory->source->keeps_ctime && directory->ctime_ns + tick_ns < before_ns;
}

/* With no watch, any change may have been a rename. */
static bool raises_doubt(const struct watched *directory, const struct stat *status, int64_t now_ns)
{
	if (directory->watch || !directory->is_searched)
		return false;
	if (status->st_ino != directory->inode ||
	    timespec_ns(status->st_ctim) != directory->ctime_ns)
		return true;
	/* Time will stamp it, unless the file system or a clock that was set back prevents that. */
	return !directory->is_stamped && directory->source->keeps_ctime &&
	       directory->ctime_ns <= now_ns;
}

/* Whether a directory that is gone may have been renamed, with nothing to tell of that. */
static bool may_have_slipped_away(const struct watch_set *watch_set,
				  const struct watched *directory)
{
	const char *path = directory->path;
	const struct watched *above = NULL;

	for (const char *end = strrchr(path, '/'); !above && end > path;
	     end = memrchr(path, '/', (size_t)(end - path)))
		above = map_get(&watch_set->by_path, path, (size_t)(end - path));
	return directory->is_searched && !(above && above->is_searched && above->watch);
}

static int poll_rules(struct watch_set *watch_set, const struct watched *directory)
{
	const struct deny_rules *rules = watch_set->change_policy->repairer.tree.plan->rules;

	if (directory->links_to_rules && !watch_set->change_policy->ended &&
	    TRY(deny_reread_ignore_files(rules, directory->path)))
		watch_set_distrust(watch_set, directory->path);
	return 0;
}

/* The watch comes first, so that no change falls between the reading and the events. */
static int visit(struct watch_set *watch_set, struct watched *directory)
{
	int64_t before_ns = clock_ns(CLOCK_REALTIME);
	auto_close int fd = -1;
	char path[PATH_MAX];
	struct stat status;

	errno = 0;
	if (watched_host_path(directory, path))
		fd = rooted_openat2(AT_FDCWD, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
	if (fd < 0 && deny_is_blind(errno))
		return fail_errno("open %s", path);
	if (fd >= 0 && !watch_set->change_policy->ended)
		watch(watch_set, directory, fd);
	if (fd < 0 || fstat(fd, &status) < 0) {
		watch_set->saw_rename |= may_have_slipped_away(watch_set, directory);
		forget(watch_set, directory);
		return 0;
	}
	TRY(poll_rules(watch_set, directory));
	bool is_doubtful = watch_set->is_rescanning && raises_doubt(directory, &status, before_ns);
	watch_set->saw_unwatched_change |= is_doubtful;
	bool replaced = is_doubtful || status.st_ino != directory->inode;
	/* A write to a file leaves its directory's stamp as it was. */
	bool unchanged =
		!replaced && (directory->is_trusted || (!directory->watches_writes &&
							watched_matches_stamp(directory, &status)));
	bool is_watched = directory->watch != 0;
	directory->is_trusted = is_watched;
	/* Only events tell what has been removed. */
	if (!unchanged && directory->has_been_visited && !is_watched &&
	    timespec_ns(status.st_ctim) != directory->ctime_ns)
		staleness_set(watch_set->staleness, directory->path);
	directory->has_been_visited = true;
	if (unchanged)
		return 0;
	stamp(directory, &status, before_ns);
	return read_entries(watch_set, directory, fd, replaced);
}

static struct watched *take_due(struct watch_set *watch_set)
{
	struct watched *directory = watch_set->due.items[--watch_set->due.count];

	directory->is_queued = false;
	return directory;
}

int watch_set_advance(struct watch_set *watch_set, size_t limit)
{
	for (; limit > 0 && watch_set->due.count > 0; limit--)
		TRY(visit(watch_set, take_due(watch_set)));
	return 0;
}

void watch_set_retry(struct watch_set *watch_set)
{
	while (watch_set->unwatched.count > 0) {
		struct watched *directory =
			watch_set->unwatched.items[--watch_set->unwatched.count];
		directory->is_polled = false;
		make_due(watch_set, directory);
	}
}

static int take_named_event(struct watch_set *watch_set, struct watched *directory, uint32_t events,
			    const char *name)
{
	bool is_directory = events & IN_ISDIR;
	char path[PATH_MAX];

	watch_set->change_policy->overlays_stale |= directory->in_overlay;
	watch_set->saw_rename |= directory->is_searched && is_directory && events & IN_MOVE;
	if (events & (IN_DELETE | IN_MOVED_FROM) && join(path, directory->path, name)) {
		bool with_entries = is_directory && events & IN_MOVED_FROM;
		planned_note_absence(&watch_set->change_policy->planned, path, with_entries);
		staleness_miss(watch_set->staleness, path, with_entries);
	}
	/* A writer may keep its file open for long, and a secret must not wait for that. */
	if (!(events & (IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE)) &&
	    !(events & IN_MODIFY && join(path, directory->path, name) &&
	      dotenv_change_matters(watch_set->change_policy, path)))
		return 0;
	return check_entry(watch_set, directory, name, is_directory,
			   events & (IN_CREATE | IN_MOVED_TO) ? OCCASION_ARRIVAL : OCCASION_WRITE);
}

static int take_event(void *context, int watch, uint32_t events, const char *name)
{
	struct watch_set *watch_set = context;

	if (events & IN_Q_OVERFLOW) {
		watch_set_distrust(watch_set, watch_set->is_rescanning ? "/" : NULL);
		staleness_set(watch_set->staleness, "more than could be followed");
	}
	for (struct watched *next, *directory = watchers_of(watch_set, watch); directory;
	     directory = next) {
		next = directory->next_alias;
		if (events & IN_IGNORED) {
			unlink_watch(watch_set, directory);
			make_due(watch_set, directory);
		} else if (name) {
			TRY(take_named_event(watch_set, directory, events, name));
		}
	}
	return 0;
}

int watch_set_take_events(struct watch_set *watch_set)
{
	return changes_take(&watch_set->changes, take_event, watch_set);
}
