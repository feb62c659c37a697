#include "deny/scan/peek.h"

#include <linux/openat2.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/rooted.h"

/* Every start pays for these, however much a denied directory holds. */
#define WORKSPACE_DIRECTORIES_MAX 128U
#define OTHER_DIRECTORIES_MAX 24U
#define ENTRIES_MAX 10000U
#define DIRECTORY_BYTES_MAX ((uint64_t)256 * 1024)

struct target {
	const char *path;
	const struct deny_source *source;
	struct ruling ruling;
};

typedef LIST(struct target) target_list;
typedef LIST(const struct directory *) directory_list;

struct peeker {
	struct walk *walk;
	struct lister lister;
	struct peek found;
	size_t entries, index_cursor;
};

static bool is_target(const struct directory *directory)
{
	const struct deny_source *source = directory->seen.source;
	enum file_access access = directory->scope->own.access;

	/* A remote mount may be stalled, and denied for that reason. */
	return directory->state == DIRECTORY_UNREAD && source->host_path &&
	       (access == ACCESS_DENIED || (access && source->writable)) &&
	       (source->keeps_ctime || !directory_is_mount(directory));
}

static void find_targets(struct arena *arena, const struct directory *directory,
			 directory_list lists[static 2])
{
	if (is_target(directory))
		list_push(arena, &lists[!directory->scope->reads_ignore_files], directory);
	directory_each(child, directory)
		find_targets(arena, child, lists);
}

/* NULL if the directory is too big, or cannot be read: it is covered whole in any case. */
static const struct listing *get_listing(struct peeker *peeker, const struct target *target)
{
	static const struct scope no_rules;
	struct walk *walk = peeker->walk;
	const char *host_path = layout_host_path_in(walk->arena, target->source, target->path);
	struct statx status;

	if (statx(AT_FDCWD, host_path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
		  STAMP_FIELDS | STATX_SIZE, &status) < 0 ||
	    status.stx_size > DIRECTORY_BYTES_MAX)
		return NULL;
	struct stamp stamp = stamp_of(&status);
	bool is_settled =
		target->source->keeps_ctime && !stamp_is_racy(stamp, walk->terms.started_ns);
	const struct listing *listing =
		is_settled ? index_find(walk->terms.index, stamp, 0, &peeker->index_cursor) : NULL;
	bool is_new = !listing || listing->fingerprint;
	if (is_new) {
		auto_close int fd = rooted_openat2(AT_FDCWD, host_path, O_RDONLY | O_DIRECTORY,
						   RESOLVE_NO_SYMLINKS);
		struct listing *fresh = NULL;
		if (fd < 0 || listing_read(&peeker->lister, fd, &no_rules, &fresh) < 0)
			return NULL;
		fresh->stamp = stamp;
		listing = fresh;
	}
	if (is_settled)
		index_note(walk->arena, &walk->usage, listing, is_new);
	return listing;
}

static void look_into(struct peeker *peeker, struct target target, target_list *queue, size_t limit)
{
	struct arena *arena = peeker->walk->arena;
	const struct listing *listing = get_listing(peeker, &target);

	if (!listing)
		return;
	peeker->entries += listing_file_count(listing);
	list_push(arena, &peeker->found.directories, { listing, target.ruling });
	for (struct listing_entry entry = { 0 }; listing_next(listing, &entry);) {
		bool is_link = entry.type == DT_LNK && target.ruling.set->kind == SET_PATHS;
		if (!is_link && (entry.type != DT_DIR || queue->count == limit))
			continue;
		const char *path = path_join(arena, target.path, entry.name);
		if (is_link)
			list_push(arena, &peeker->found.links, { path });
		else if (site_source_of(&peeker->walk->terms.rules->layout.sites, path) ==
			 target.source)
			list_push(arena, queue, { path, target.source, target.ruling });
	}
}

static int shallowest_first(const void *left, const void *right)
{
	const struct directory *a = *(const struct directory *const *)left;
	const struct directory *b = *(const struct directory *const *)right;

	return a->depth != b->depth ? a->depth - b->depth : strcmp(a->seen.name, b->seen.name);
}

static void look_into_all(struct peeker *peeker, const directory_list *tops, size_t limit)
{
	struct arena *arena = peeker->walk->arena;
	target_list queue = { 0 };

	if (tops->items)
		qsort(tops->items, tops->count, sizeof(void *), shallowest_first);
	list_each(top, tops)
		if (queue.count < limit)
			list_push(arena, &queue,
				  { directory_path(arena, *top, NULL), (*top)->seen.source,
				    (*top)->scope->own });
	peeker->entries = 0;
	for (size_t i = 0; i < queue.count && peeker->entries < ENTRIES_MAX; i++)
		look_into(peeker, queue.items[i], &queue, limit);
}

struct peek peek_into_covered(struct walk *walk)
{
	struct peeker peeker = { walk, { walk->arena } };
	directory_list tops[2] = { 0 }; /* in the workspace, and elsewhere */

	find_targets(walk->arena, walk->root, tops);
	look_into_all(&peeker, &tops[0], WORKSPACE_DIRECTORIES_MAX);
	look_into_all(&peeker, &tops[1], OTHER_DIRECTORIES_MAX);
	return peeker.found;
}
