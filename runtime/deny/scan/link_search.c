#include "deny/scan/link_search.h"

#include <linux/openat2.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/map.h"
#include "base/memo.h"
#include "base/path.h"
#include "base/rooted.h"
#include "base/text.h"
#include "deny/match/digest.h"

#define SILENCE_MS 1000
/* More than one start counts the links of, or each start would search again. */
#define FILES_REMEMBERED 2048

/* In one file system. */
struct search {
	struct arena *arena;
	struct layout *layout;
	dev_t device;
	struct map wanted; /* by inode number, the files that still lack a name */
	struct map found, searched;
	LIST(char *) pending; /* directories, each to be freed */
	const char *first;
	int64_t notice_ms;
};

static void search_release(struct search *search)
{
	list_each(path, &search->pending)
		free(*path);
	map_release(&search->wanted);
	map_release(&search->found);
	map_release(&search->searched);
}

static bool look_up(int dir_fd, const char *path, struct stamp *stamp)
{
	struct statx status;

	if (statx(dir_fd, path, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STAMP_FIELDS,
		  &status) < 0)
		return false;
	*stamp = stamp_of(&status);
	return true;
}

static bool leads_to(int dir_fd, const char *path, const struct linked *file)
{
	struct stamp stamp;

	return look_up(dir_fd, path, &stamp) && stamp.inode == file->stamp.inode &&
	       stamp.device == file->stamp.device;
}

static void take_name(struct search *search, struct linked *file, int fd, const char *directory,
		      const char *name)
{
	struct stamp holder;

	if (!leads_to(fd, name, file) || !look_up(fd, "", &holder))
		return;
	const char *key = link_key(search->arena, holder, name);
	if (map_get_text(&search->found, key))
		return;
	map_put_text(&search->found, key, search);
	list_push(search->arena, &file->paths, path_join(search->arena, directory, name));
	if (file->paths.count == file->link_count)
		map_remove(&search->wanted, &file->stamp.inode, sizeof(file->stamp.inode));
}

static void add_pending(struct search *search, const char *path)
{
	char *copy = strdup(path);

	if (!copy)
		abort();
	list_push(search->arena, &search->pending, copy);
}

/* Another mount gets its own turn, if it is of this file system. It may be stalled if it is not. */
static int read_directory(struct search *search, const struct deny_source *source, const char *path)
{
	auto_arena struct arena arena = { 0 };

	if (map_get_text(&search->searched, path) ||
	    site_source_of(&search->layout->sites, path) != source)
		return 0;
	auto_close int fd = rooted_openat2(AT_FDCWD, layout_host_path_in(&arena, source, path),
					   O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
	auto_closedir DIR *dir = fd < 0 ? NULL : dir_list(fd);
	if (!dir && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		return fail_errno("look for hard links in %s", path);
	for (const struct dirent *entry; dir && (entry = dir_next(dir));) {
		uint64_t inode = entry->d_ino;
		struct linked *file = map_get(&search->wanted, &inode, sizeof(inode));
		if (file)
			take_name(search, file, fd, path, entry->d_name);
		if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			add_pending(search, path_join(&arena, path, entry->d_name));
	}
	return 0;
}

static int search_below(struct search *search, const char *top)
{
	const struct deny_source *source = site_source_of(&search->layout->sites, top);

	if (!source->host_path || source->device != search->device)
		return 0;
	for (add_pending(search, top); search->pending.count > 0 && search->wanted.count > 0;) {
		auto_free char *path = search->pending.items[--search->pending.count];
		TRY(read_directory(search, source, path));
		if (clock_ms() > search->notice_ms) {
			log_notice("looking for the other hard links of %s", search->first);
			search->notice_ms = INT64_MAX;
		}
	}
	map_put_text(&search->searched, top, search);
	return 0;
}

/* Searches for those of `files` that lie where the first does, and moves the others to `rest`. */
static int search_device(struct arena *arena, struct layout *layout, const linked_list *files,
			 linked_list *rest)
{
	const struct linked *first = files->items[0];
	CLEANUP(search_release)
	struct search search = { arena, layout, first->source->device,
				 .first = first->paths.items[0],
				 .notice_ms = clock_ms() + SILENCE_MS };

	list_each(each, files) {
		struct linked *file = *each;
		if (file->stamp.device != first->stamp.device) {
			list_push(arena, rest, file);
			continue;
		}
		file->paths = (string_list){ 0 };
		map_put(&search.wanted, &file->stamp.inode, sizeof(file->stamp.inode), file);
	}
	for (const char *top = search.first; !text_equal(top, "/");)
		TRY(search_below(&search, top = path_parent(arena, top)));
	list_each(source, &layout->sources)
		TRY(search_below(&search, (*source)->path));
	return 0;
}

/* Its value is the file's ctime, and then its paths, each with a NUL. */
static struct memo memo_of(struct arena *arena, const struct layout *layout,
			   const struct linked *file)
{
	uint64_t mounts = 0;

	list_each(source, &layout->sources) {
		if ((*source)->host_path && (*source)->device == file->source->device) {
			mounts = digest_text((*source)->path, mounts);
			mounts = digest_text((*source)->host_path, mounts);
		}
	}
	char *key = (char *)link_key(arena, file->stamp, arena_printf(arena, "1 %" PRIx64, mounts));
	return (struct memo){ "@links", .key = { key, strlen(key) }, .room = FILES_REMEMBERED };
}

/* A search that fell short of the count holds until a link is made, renamed or removed. */
static bool recall(struct arena *arena, struct layout *layout, struct linked *file)
{
	const struct memo memo = memo_of(arena, layout, file);
	string_list paths = { 0 };
	struct bytes value;

	if (!memo_get(arena, &memo, &value) || value.size < sizeof(int64_t) ||
	    (value.size > sizeof(int64_t) && value.data[value.size - 1]))
		return false;
	for (const char *path = value.data + sizeof(int64_t); path < value.data + value.size;
	     path += strlen(path) + 1) {
		const char *host_path = layout_host_path(arena, layout, path);
		auto_close int fd =
			host_path ? rooted_openat2(AT_FDCWD, host_path, O_PATH, RESOLVE_NO_SYMLINKS)
				  : -1;
		if (fd < 0 || !leads_to(fd, "", file))
			return false;
		list_push(arena, &paths, path);
	}
	if (paths.count < file->link_count &&
	    *(int64_t *)(void *)value.data != file->stamp.ctime_ns)
		return false;
	file->paths = paths;
	return true;
}

static void remember(struct arena *arena, const struct layout *layout, const struct linked *file)
{
	const struct memo memo = memo_of(arena, layout, file);
	struct bytes value = { .size = sizeof(int64_t) };

	list_each(path, &file->paths)
		value.size += strlen(*path) + 1;
	value.data = arena_alloc(arena, value.size);
	char *end = mempcpy(value.data, &file->stamp.ctime_ns, sizeof(int64_t));
	list_each(path, &file->paths)
		end = stpcpy(end, *path) + 1;
	memo_put(arena, &memo, value);
}

int link_search(struct arena *arena, struct layout *layout, const linked_list *files)
{
	linked_list unknown = { 0 };

	list_each(file, files)
		if (!recall(arena, layout, *file))
			list_push(arena, &unknown, *file);
	for (linked_list left = unknown, rest; left.count > 0; left = rest) {
		rest = (linked_list){ 0 };
		TRY(search_device(arena, layout, &left, &rest));
	}
	list_each(file, &unknown)
		remember(arena, layout, *file);
	return 0;
}
