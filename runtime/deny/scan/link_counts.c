#include "deny/scan/link_counts.h"

#include "base/fd.h"
#include "base/map.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "base/thread.h"

/* Every start pays a call for each, however many files are denied. */
#define MATCHES_MAX 512U
#define DIRECTORIES_PER_THREAD 100

bool holds_packages(const char *name, const struct listing *listing)
{
	if (text_equal(name, "node_modules") || text_equal(name, "site-packages") ||
	    text_equal(name, ".git"))
		return true;
	for (struct listing_entry entry = { 0 };
	     listing && listing->directory_count && listing_next(listing, &entry);)
		if (entry.type == DT_DIR && text_equal(entry.name, "conda-meta"))
			return true;
	return false;
}

/* 0 unless it is a regular file. */
static uint32_t count_links(int dir_fd, const char *path, struct statx *status)
{
	if (statx(dir_fd, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STAMP_FIELDS | STATX_NLINK,
		  status) < 0)
		return 0;
	return S_ISREG(status->stx_mode) ? status->stx_nlink : 0;
}

struct inquiry {
	const struct directory *directory;
	enum listing_links links;
};

typedef LIST(struct inquiry) inquiry_list;

/* True as soon as a listing has the answer. */
static bool find_unknown(struct arena *arena, const struct directory *directory,
			 inquiry_list *unknown)
{
	const struct listing *listing = directory->seen.listed ? directory->listing : NULL;

	if (holds_packages(directory->seen.name, listing))
		return false;
	if (listing && directory->seen.source->keeps_ctime && directory->other_files) {
		if (listing->links == LINKS_SOME)
			return true;
		if (listing->links == LINKS_UNKNOWN)
			list_push(arena, unknown, { directory });
	}
	directory_each(child, directory)
		if (find_unknown(arena, child, unknown))
			return true;
	return false;
}

static enum listing_links look_up_links(const struct directory *directory)
{
	auto_close int fd = directory_open(directory, O_PATH);
	auto_closedir DIR *dir = fd < 0 ? NULL : dir_list(fd);
	struct statx status;

	for (const struct dirent *entry; dir && (entry = dir_next(dir));)
		if (entry->d_type != DT_DIR && count_links(fd, entry->d_name, &status) > 1)
			return LINKS_SOME;
	return dir ? LINKS_NONE : LINKS_UNKNOWN;
}

static void inquire(size_t first, size_t end, void *context)
{
	struct inquiry *inquiries = context;

	for (size_t i = first; i < end; i++)
		inquiries[i].links = look_up_links(inquiries[i].directory);
}

bool link_counts_any_ordinary(struct walk *walk)
{
	auto_arena struct arena arena = { 0 };
	inquiry_list unknown = { 0 };
	bool found = false;

	if (find_unknown(&arena, walk->root, &unknown))
		return true;
	if (unknown.count > 0)
		thread_share(unknown.count, DIRECTORIES_PER_THREAD, inquire, unknown.items);
	list_each(each, &unknown) {
		index_amend(&walk->usage, each->directory->listing, each->links);
		found |= each->links != LINKS_NONE;
	}
	return found;
}

struct census {
	struct arena *arena;
	size_t calls_left;
	const char *own_files; /* paddock's, which are many and have no other names */
	struct map by_stamp, names;
	linked_list files;
};

/* A second mount shows a link again, under the same directory's number. */
static void count_file(struct census *census, const struct peeked *holder, const char *name)
{
	struct arena *arena = census->arena;
	const char *path = path_join(arena, holder->path, name);
	struct statx status;

	census->calls_left--;
	if (count_links(AT_FDCWD, layout_host_path_in(arena, holder->source, path), &status) < 2)
		return;
	struct stamp stamp = stamp_of(&status);
	const char *key = link_key(arena, holder->listing->stamp, name);
	if (map_get_text(&census->names, key))
		return;
	map_put_text(&census->names, key, census);
	struct linked *file = map_get(&census->by_stamp, &stamp, sizeof(stamp));
	if (!file) {
		file = arena_new(arena, struct linked);
		*file = (struct linked){ stamp, holder->source, holder->ruling, status.stx_nlink };
		map_put(&census->by_stamp, &file->stamp, sizeof(stamp), file);
		list_push(arena, &census->files, file);
	}
	list_push(arena, &file->paths, path);
}

static void count_matches(struct census *census, const struct directory *directory, bool built_in)
{
	if (!census->calls_left || holds_packages(directory->seen.name, directory->listing))
		return;
	for (uint32_t i = 0;
	     directory->state == DIRECTORY_READ && directory->listing && i < directory->match_count;
	     i++) {
		const struct match *run = &directory->matches[i];
		if (run->ruling.access != ACCESS_DENIED || run->is_link ||
		    run->ruling.set->built_in != built_in)
			continue;
		const struct peeked holder = { directory_path(census->arena, directory, NULL),
					       directory->seen.source, run->ruling,
					       .listing = directory->listing };
		const char *name = run->name;
		for (uint32_t n = 0; n < run->count && census->calls_left;
		     n++, name = listing_name_after(name))
			count_file(census, &holder, name);
	}
	directory_each(child, directory)
		count_matches(census, child, built_in);
}

static void count_peeked(struct census *census, const struct peek *peek, bool in_workspace)
{
	census->calls_left = PEEK_NAMES;
	list_each(holder, &peek->directories) {
		if (holder->ruling.access != ACCESS_DENIED || holder->has_packages ||
		    holder->in_workspace != in_workspace ||
		    path_below(holder->path, census->own_files))
			continue;
		for (struct listing_entry entry = { 0 };
		     census->calls_left && listing_next(holder->listing, &entry);)
			if (entry.type == DT_REG)
				count_file(census, holder, entry.name);
	}
}

linked_list link_counts_denied(struct arena *arena, const struct walk *walk,
			       const struct peek *peek)
{
	struct census census = { arena, MATCHES_MAX, place_runtime(arena) };
	linked_list wanting = { 0 };

	count_matches(&census, walk->root, true);
	count_matches(&census, walk->root, false);
	count_peeked(&census, peek, true);
	count_peeked(&census, peek, false);
	map_release(&census.by_stamp);
	map_release(&census.names);
	list_each(file, &census.files)
		if ((*file)->paths.count < (*file)->link_count)
			list_push(arena, &wanting, *file);
	return wanting;
}
