/*
 * Listings hold every file's inode number, so hard links are found with no call for each file: a
 * bitmap of the covered numbers picks candidates, and only their directories are read again.
 */
#include <linux/openat2.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/rooted.h"
#include "deny/aliases.h"

/* A covered directory that the walk did not enter is looked into only while it is small. */
#define PEEK_ENTRIES_MAX 256
#define PEEK_SUBDIRECTORIES_MAX 8
#define PEEKS_MAX 48 /* directories, in all */

struct file {
	uint64_t device;
	uint32_t inode;
	struct ruling ruling;
	const struct directory *directory;
};

struct search {
	struct aliases *aliases;
	struct arena *arena;
	const struct directory *root;
	LIST(const struct directory *) unread;
	LIST(struct file) peeked, candidates;
	finding_list links;
	size_t covered_count, peeks;
	uint8_t *marks; /* two bits for each number: denied, and at least protected */
	uint32_t mask;
};

typedef void file_handler(struct search *search, const struct file *file);

/* Passes on either the files that are covered, or those that could be covered more strictly. */
static inline void each_in_run(struct search *search, struct file file, size_t first, size_t end,
			       file_handler *handle, bool covered)
{
	if (file.ruling.access == (covered ? ACCESS_ORDINARY : ACCESS_DENIED))
		return;
	for (size_t i = first; i < end; i++) {
		file.inode = file.directory->listing->inodes[i];
		handle(search, &file);
	}
}

static inline void each_file(struct search *search, const struct directory *directory,
			     file_handler *handle, bool covered)
{
	const struct listing *listing = directory->listing;
	const struct file other = { listing->stamp.device, 0, directory->scope->own, directory };
	size_t next = 0;

	for (uint32_t i = 0; i < directory->match_count; i++) {
		const struct match *match = &directory->matches[i];
		each_in_run(search, other, next, match->first, handle, covered);
		next = match->first + match->count;
		each_in_run(search, (struct file){ other.device, 0, match->ruling, directory },
			    match->first, next, handle, covered);
	}
	each_in_run(search, other, next, (size_t)listing->entry_count + listing->omitted_count,
		    handle, covered);
}

static void each_below(struct search *search, const struct directory *directory,
		       file_handler *handle, bool covered)
{
	if (directory->state == DIRECTORY_READ)
		each_file(search, directory, handle, covered);
	directory_each(child, directory)
		each_below(search, child, handle, covered);
}

static void gather(struct search *search, const struct directory *directory)
{
	if (directory->state == DIRECTORY_READ) {
		const struct listing *listing = directory->listing;
		for (uint32_t i = 0; i < directory->match_count; i++)
			search->covered_count += directory->matches[i].count;
		if (directory->scope->own.access)
			search->covered_count += listing->entry_count + listing->omitted_count;
	} else if (directory->state == DIRECTORY_UNREAD && directory->seen.source->host_path &&
		   (directory->scope->own.access == ACCESS_DENIED ||
		    (directory->scope->own.access && directory->seen.source->writable))) {
		list_push(search->arena, &search->unread, directory);
	}
	directory_each(child, directory)
		gather(search, child);
}

struct peek {
	struct ruling ruling;
	unsigned entries, subdirectories;
};

/* Takes over `fd`. False if there is too much. */
static bool peek_into(struct search *search, struct peek *peek, int fd, const char *path)
{
	auto_closedir DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	struct stat status;

	search->peeks++;
	if (!dir || fstat(fd, &status) < 0)
		return true;
	if (status.st_size > PEEK_ENTRIES_MAX * 128)
		return false;
	uint64_t device = stamp_device(major(status.st_dev), minor(status.st_dev));
	for (struct dirent *entry; (entry = dir_next(dir));) {
		if (++peek->entries > PEEK_ENTRIES_MAX)
			return false;
		if (entry->d_type == DT_LNK && peek->ruling.set->kind == SET_PATHS) {
			list_push(search->arena, &search->links,
				  { path_join(search->arena, path, entry->d_name) });
		} else if (entry->d_type != DT_DIR) {
			list_push(search->arena, &search->peeked,
				  { device, (uint32_t)entry->d_ino, peek->ruling });
		} else if (++peek->subdirectories > PEEK_SUBDIRECTORIES_MAX ||
			   !peek_into(search, peek,
				      rooted_openat2(fd, entry->d_name, O_RDONLY | O_DIRECTORY,
						     RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS),
				      path_join(search->arena, path, entry->d_name))) {
			return false;
		}
	}
	return true;
}

static int shallowest_first(const void *left, const void *right)
{
	const struct directory *a = *(const struct directory *const *)left;
	const struct directory *b = *(const struct directory *const *)right;

	return a->depth != b->depth ? a->depth - b->depth : strcmp(a->seen.name, b->seen.name);
}

static void peek_all(struct search *search)
{
	if (search->unread.items)
		qsort(search->unread.items, search->unread.count, sizeof(void *), shallowest_first);
	list_each(directory, &search->unread) {
		struct peek peek = { (*directory)->scope->own };
		size_t known = search->peeked.count;
		if (search->peeks >= PEEKS_MAX)
			break;
		/* A mount may be stalled, and denied for that reason. */
		if (directory_is_mount(*directory) && !(*directory)->seen.source->keeps_ctime)
			continue;
		if (!peek_into(search, &peek, directory_open(*directory, O_RDONLY),
			       directory_path(search->arena, *directory, NULL)))
			search->peeked.count = known;
	}
}

static void mark(struct search *search, const struct file *file)
{
	uint32_t slot = file->inode & search->mask;

	search->marks[slot / 4] |= (uint8_t)(file->ruling.access << slot % 4 * 2);
}

static void consider(struct search *search, const struct file *file)
{
	uint32_t slot = file->inode & search->mask;
	unsigned marks = search->marks[slot / 4] >> slot % 4 * 2 & 3;

	if (marks && MIN(marks, ACCESS_DENIED) > file->ruling.access)
		list_push(search->arena, &search->candidates, *file);
}

static int by_number(const void *left, const void *right)
{
	const struct file *a = left, *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

/* Candidates that are the same file get its ruling. The others keep none. */
static void confirm(struct search *search, const struct file *covered)
{
	struct file *first = search->candidates.items, *end = first + search->candidates.count;
	struct file *same =
		bsearch(covered, first, search->candidates.count, sizeof(*first), by_number);

	while (same && same > first && by_number(same - 1, covered) == 0)
		same--;
	for (; same && same < end && by_number(same, covered) == 0; same++)
		if (covered->ruling.access > same->ruling.access)
			same->ruling = covered->ruling;
}

static void each_covered(struct search *search, file_handler *handle)
{
	each_below(search, search->root, handle, true);
	list_each(file, &search->peeked)
		handle(search, file);
}

static int by_directory(const void *left, const void *right)
{
	const struct file *a = left, *b = right;

	if (a->directory != b->directory)
		return (uintptr_t)a->directory < (uintptr_t)b->directory ? -1 : 1;
	return by_number(a, b);
}

static int cover_by_name(struct search *search, const struct file *files, size_t count)
{
	const struct directory *directory = files->directory;
	auto_close int fd = directory->seen.listed ? directory_open(directory, O_PATH) : -1;
	auto_closedir DIR *dir = fd < 0 ? NULL : dir_list(fd);
	struct stat status;

	if (!dir && directory->seen.listed && errno != ENOENT)
		return fail_errno("read %s", directory_path(search->arena, directory, NULL));
	for (struct dirent *entry; dir && (entry = dir_next(dir));) {
		struct file key = { files->device, (uint32_t)entry->d_ino };
		const struct file *file = bsearch(&key, files, count, sizeof(key), by_number);
		if (!file || entry->d_type == DT_DIR ||
		    fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode) || status.st_nlink < 2)
			continue;
		const char *path = directory_path(search->arena, directory, entry->d_name);
		if (rules_judge(search->aliases->rules, path, false).access < file->ruling.access)
			aliases_cover(search->aliases, file->ruling, path);
	}
	return 0;
}

static int cover_candidates(struct search *search)
{
	struct file *files = search->candidates.items;
	size_t count = 0;

	qsort(files, search->candidates.count, sizeof(*files), by_number);
	list_each(candidate, &search->candidates)
		candidate->ruling = (struct ruling){ 0 };
	each_covered(search, confirm);
	list_each(candidate, &search->candidates)
		if (candidate->ruling.access > candidate->directory->scope->own.access)
			files[count++] = *candidate;
	qsort(files, count, sizeof(*files), by_directory);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && files[end].directory == files[first].directory)
			end++;
		TRY(cover_by_name(search, files + first, end - first));
	}
	return 0;
}

int aliases_find_hard_links(struct aliases *aliases, const struct directory *root)
{
	struct search search = { aliases, aliases->scratch, root };
	size_t slots = 16 * 1024;

	gather(&search, root);
	peek_all(&search);
	TRY(aliases_follow(aliases, &search.links));
	size_t covered = search.covered_count + search.peeked.count;
	if (!covered)
		return 0;
	while (slots < 16 * covered && slots < UINT32_MAX / 2)
		slots *= 2;
	search.marks = arena_alloc(search.arena, slots / 4);
	search.mask = (uint32_t)(slots - 1);
	each_covered(&search, mark);
	each_below(&search, root, consider, false);
	return search.candidates.count ? cover_candidates(&search) : 0;
}
