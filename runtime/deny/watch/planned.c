#include "deny/watch/planned.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "deny/holding.h"
#include "deny/masks/reservation.h"
#include "deny/watch/open_in_tree.h"

struct planned_path {
	const char *path;
	uint32_t parent_inode; /* its low bits; 0 if the directory cannot be moved */
	/* Since it last got its mount: */
	bool was_removed;
	uint32_t first_events; /* all those of the first process that changed the name */
	bool has_second_writer;
};

static void add(struct planned_paths *planned, const char *path, uint32_t parent_inode)
{
	struct planned_path *added = arena_new(&planned->arena, struct planned_path);

	*added = (struct planned_path){ .path = path, .parent_inode = parent_inode };
	map_put_text(&planned->paths, path, added);
}

static void add_with_inodes(struct planned_paths *planned, const struct deny_mount *mount)
{
	const struct deny_match *matches = deny_all_matches(&planned->arena, mount);
	struct stat status;

	/* Where none could be made, the name was free to the container. */
	if (mount->mechanism == DENY_RESERVATION &&
	    (lstat(mount->host_path, &status) < 0 ||
	     !is_reservation(status.st_mode, (uint64_t)status.st_size)))
		return;
	for (size_t i = 0; i < mount->match_count + mount->unlisted_count; i++) {
		const struct deny_match *each = &matches[i];
		add(planned, each->path, each->parent_inode);
		map_put(&planned->inodes, &each->inode, sizeof(each->inode), planned);
	}
}

void planned_prepare(struct planned_paths *planned, const struct deny_tree *tree)
{
	const struct deny_plan *plan = tree->plan;

	*planned = (struct planned_paths){ .tree = tree, .writers = LISTENING(MERGING_BY_NAME) };
	list_each(mount, &plan->mounts) {
		if (tree->root_fd == TREE_ON_HOST)
			add_with_inodes(planned, mount);
		else if (mount->mechanism == DENY_HOLD && !holding_is_nested_git(plan, mount->path))
			add(planned, mount->path,
			    mount->directory ? 0 : mount->matches->parent_inode);
		else if (mount->mechanism == DENY_READ_ONLY || mount->mechanism == DENY_MASK ||
			 (mount->mechanism == DENY_PIN && mount->match_count > 0))
			add(planned, mount->path,
			    mount->match_count == 1 ? mount->matches->parent_inode : 0);
	}
}

static void listen_above(struct planned_paths *planned, const char *path)
{
	auto_arena struct arena arena = { 0 };
	const struct deny_plan *plan = planned->tree->plan;
	const struct deny_source *source = deny_source_of(plan, path);

	if (source && source->writable &&
	    deny_judge_protection(plan->rules, path, true).access == ACCESS_PROTECTED)
		listening_add(&planned->writers, plan, path_parent(&arena, path),
			      IN_MODIFY | IN_ISDIR);
}

void planned_listen(struct planned_paths *planned)
{
	size_t position = 0;

	for (const struct planned_path *each; (each = map_next(&planned->paths, &position));)
		listen_above(planned, each->path);
}

void planned_close(struct planned_paths *planned)
{
	changes_close(&planned->writers.changes);
}

bool planned_has(const struct planned_paths *planned, const char *path)
{
	return map_get_text(&planned->paths, path);
}

int64_t seen_path_birth_ns(const struct seen_path *seen)
{
	return seen->status.stx_mask & STATX_BTIME ? (int64_t)statx_time_ns(seen->status.stx_btime)
						   : 0;
}

/* What the container's mounts would say of a file. A new one may have an original's number. */
static void infer_mounts(const struct planned_paths *planned, struct seen_path *seen)
{
	const struct deny_plan *plan = planned->tree->plan;
	const struct deny_source *source = deny_source_of(plan, seen->path);
	uint32_t inode = (uint32_t)seen->status.stx_ino;

	seen->is_read_only = !source->writable;
	seen->is_mount = text_equal(source->path, seen->path) ||
			 (map_get(&planned->inodes, &inode, sizeof(inode)) &&
			  seen_path_birth_ns(seen) <= plan->started_ns + TICK_NS);
}

int planned_sight(const struct planned_paths *planned, const char *path, struct seen_path *seen)
{
	*seen = (struct seen_path){ .path = path };
	auto_close int fd = TRY(open_in_tree(planned->tree, path, O_PATH | O_NOFOLLOW));
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
		  STATX_MODE | STATX_SIZE | STATX_NLINK | STATX_INO | STATX_BTIME,
		  &seen->status) < 0)
		return fail_errno("inspect %s", path);
	seen->is_mount = seen->status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	seen->is_read_only = cover_is_read_only(fd);
	if (planned->tree->root_fd == TREE_ON_HOST)
		infer_mounts(planned, seen);
	return 0;
}

/* The low bits of the inode number of the directory that holds `path`, or 0. */
static uint32_t parent_inode_of(const struct planned_paths *planned, const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct seen_path seen;

	return planned_sight(planned, path_parent(&arena, path), &seen) < 0
		       ? 0
		       : (uint32_t)seen.status.stx_ino;
}

static void take_event(void *context, const char *path, uint32_t events)
{
	struct planned_paths *planned = context;
	struct planned_path *found = path ? map_get_text(&planned->paths, path) : NULL;
	size_t position = 0;

	if (found && found->first_events)
		found->has_second_writer = true;
	else if (found && events & (ARRIVALS | DEPARTURES))
		found->first_events = events;
	while (!path && (found = map_next(&planned->paths, &position)))
		found->has_second_writer = true;
}

void planned_catch_up(struct planned_paths *planned)
{
	if (listening_take(&planned->writers, take_event, planned) < 0)
		take_event(planned, NULL, IN_Q_OVERFLOW);
}

void planned_add(struct planned_paths *planned, const char *path)
{
	planned_catch_up(planned);
	add(planned, arena_strdup(&planned->arena, path), parent_inode_of(planned, path));
	if (planned->tree->root_fd != TREE_ON_HOST)
		listen_above(planned, path);
}

void planned_note_absence(struct planned_paths *planned, const char *path, bool with_entries)
{
	struct planned_path *found = map_get_text(&planned->paths, path);
	struct seen_path seen;
	size_t position = 0;

	/* The event may be read only after the file has been replaced and covered. */
	if (found && (planned_sight(planned, path, &seen) < 0 || !seen.is_mount))
		found->was_removed = true;
	/* An exchange of two directories is told as two renames, after which both are there. */
	while (with_entries && (found = map_next(&planned->paths, &position)))
		if (path_below(found->path, path) && planned_sight(planned, found->path, &seen) < 0)
			found->was_removed = true;
}

bool planned_is_unfinished(const struct planned_paths *planned, const struct seen_path *seen)
{
	const struct planned_path *found = map_get_text(&planned->paths, seen->path);

	if (!found || !found->was_removed || !S_ISREG(seen->status.stx_mode))
		return false;
	auto_close int fd = open_in_tree(planned->tree, seen->path, O_RDONLY | O_NONBLOCK);
	return seen->status.stx_size == 0 || file_is_being_written(fd);
}

/* The container frees a covered name by renaming a directory above it that has no pin. */
static bool has_moved_away(const struct planned_paths *planned, const struct planned_path *found,
			   bool is_directory)
{
	return found->parent_inode &&
	       !deny_needs_pin(planned->tree->plan->rules, "/", found->path, is_directory) &&
	       parent_inode_of(planned, found->path) != found->parent_inode;
}

/* A rename over the name never leaves it free. */
static bool is_replaced_by_host(const struct planned_path *found)
{
	const uint32_t first = found->first_events;

	return (!found->was_removed && !(first & (DEPARTURES | IN_CREATE))) ||
	       (first & DEPARTURES && first & ARRIVALS && !found->has_second_writer);
}

bool planned_is_hosts(struct planned_paths *planned, const char *path, bool is_directory)
{
	for (const char *end = path + strlen(path); end > path;
	     end = memrchr(path, '/', (size_t)(end - path))) {
		const struct planned_path *found =
			map_get(&planned->paths, path, (size_t)(end - path));
		if (!found || has_moved_away(planned, found, is_directory || *end))
			continue;
		planned_catch_up(planned);
		if (is_replaced_by_host(found))
			return true;
	}
	return false;
}

bool planned_renew(struct planned_paths *planned, const char *path)
{
	struct planned_path *found = map_get_text(&planned->paths, path);

	if (!found)
		return false;
	planned_catch_up(planned);
	auto_close int fd = open_on_host(planned->tree->plan, path, O_RDONLY | O_NONBLOCK);
	const bool was_reached = found->has_second_writer || file_is_being_written(fd);
	*found = (struct planned_path){ .path = found->path, .parent_inode = found->parent_inode };
	listen_above(planned, path);
	return was_reached;
}
