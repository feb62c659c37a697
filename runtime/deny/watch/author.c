#include "deny/watch/author.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "deny/watch/content_check.h"
#include "git/index.h"
#include "held/change.h"

#define REMEMBERED_SIZE_MAX ((size_t)8 << 20)
#define REMEMBERED_FILES_MAX 1000

static void remember(struct authors *authors, const char *path, struct held_content content)
{
	if (authors->size + content.bytes.size > REMEMBERED_SIZE_MAX)
		return;
	struct held_content *kept = arena_new(&authors->arena, struct held_content);
	authors->size += content.bytes.size + strlen(path);
	*kept = content;
	kept->bytes.data = arena_copy(&authors->arena, content.bytes.data, content.bytes.size);
	map_put_text(&authors->own, arena_strdup(&authors->arena, path), kept);
}

/* By now the command may have renamed a directory, and put its own file at a path below it. */
static bool stays_in_place(struct arena *arena, const struct deny_plan *plan,
			   const struct deny_mount *mount)
{
	return text_equal(path_parent(arena, mount->path), plan->config->agent.workspace) ||
	       deny_needs_pin(plan->rules, "/", mount->path, mount->directory);
}

static bool look_at(const struct holding *holding, const char *path, struct statx *status)
{
	auto_close int fd = held_open(&holding->store, HELD_HOST, path, O_PATH);

	return fd >= 0 &&
	       statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, status) == 0;
}

/* By now the host may also have removed a file, and the command have made another. */
static bool is_from_before_start(const struct holding *holding, const char *path)
{
	struct statx status;

	return look_at(holding, path, &status) &&
	       (int64_t)statx_time_ns(status.stx_ctime) <= holding->plan->started_ns;
}

void author_remember(struct authors *authors, const struct holding *holding)
{
	if (authors->has_looked || !holding->plan)
		return;
	authors->has_looked = true;
	list_each(mount, &holding->plan->mounts) {
		auto_arena struct arena arena = { 0 };
		string_list files = { 0 };
		struct held_content content;
		if (mount->mechanism != DENY_HOLD || path_is_gits(holding->plan, mount->path) ||
		    !stays_in_place(&arena, holding->plan, mount))
			continue;
		held_list_on_host(&arena, &holding->store, mount->path, &files);
		for (size_t i = 0; i < files.count && authors->own.count < REMEMBERED_FILES_MAX;
		     i++) {
			const char *path = path_join(&arena, mount->path, files.items[i]);
			if (held_read(&arena, &holding->store, HELD_HOST, path, &content) > 0 &&
			    is_from_before_start(holding, path))
				remember(authors, path, content);
		}
	}
}

/* A command's file must not pass for the host's because the host has changed its attributes. */
static bool is_newer(const struct holding *holding, const char *path, int64_t time_ns)
{
	struct statx status;

	return look_at(holding, path, &status) &&
	       (int64_t)statx_time_ns(status.stx_ctime) > time_ns &&
	       ((status.stx_mask & STATX_BTIME &&
		 (int64_t)statx_time_ns(status.stx_btime) > time_ns) ||
		statx_time_ns(status.stx_mtime) == statx_time_ns(status.stx_ctime));
}

/* Another machine's clock proves nothing. The sample comes last, and so covers the looks too. */
bool author_was_still(struct authors *authors, const struct holding *holding, const char *path)
{
	auto_arena struct arena arena = { 0 };
	const int64_t since_ns = authors->stillness.since_ns;
	string_list files = { 0 };

	if (!since_ns || !deny_source_of(holding->plan, path)->keeps_ctime ||
	    !is_newer(holding, path, since_ns) ||
	    held_list_on_host(&arena, &holding->store, path, &files) < 0)
		return false;
	list_each(file, &files)
		if (!is_newer(holding, path_join(&arena, path, *file), since_ns))
			return false;
	return stillness_check(&authors->stillness, authors->tree) == since_ns;
}

static bool is_as_indexed(const struct holding *holding, const char *name, const struct statx *file)
{
	auto_arena struct arena arena = { 0 };
	CLEANUP(git_index_close) struct git_index index;
	struct index_entry entry;

	git_index_open(&arena, git_files_of_host(&arena), &holding->marks.repository, &index);
	while (index_next(&index.reader, &entry))
		if (text_equal(entry.path, name))
			return entry.inode == (uint32_t)file->stx_ino &&
			       entry.size == file->stx_size &&
			       entry.ctime == file->stx_ctime.tv_sec &&
			       entry.ctime_ns == file->stx_ctime.tv_nsec;
	return false;
}

/* Only a view can tell whether a command has touched the index. */
static bool is_checked_out(const struct holding *holding, const char *path)
{
	const char *name =
		holding->sees_index ? path_below(path, holding->marks.repository.top) : NULL;
	struct statx index, file;

	return name && look_at(holding, holding->marks.index, &index) &&
	       look_at(holding, path, &file) && index.stx_mask & file.stx_mask & STATX_BTIME &&
	       statx_time_ns(index.stx_btime) <= statx_time_ns(file.stx_btime) &&
	       is_as_indexed(holding, name, &file) &&
	       (int64_t)statx_time_ns(index.stx_btime) > holding->index_touched_ns;
}

bool author_is_host(struct authors *authors, const struct holding *holding, const char *path)
{
	auto_arena struct arena arena = { 0 };
	const struct held_content *own = map_get_text(&authors->own, path);
	struct held_content found, applied;

	if (held_read(&arena, &holding->store, HELD_HOST, path, &found) <= 0)
		return false;
	if (own && held_content_equal(own, &found))
		return true;
	const bool is_applied = held_read_applied(&arena, &holding->store, path, &applied) > 0 &&
				held_content_equal(&applied, &found);
	if (!is_applied && !author_was_still(authors, holding, path) &&
	    !is_checked_out(holding, path))
		return false;
	remember(authors, path, found);
	return true;
}

struct held_content author_last_own(struct arena *arena, const struct authors *authors,
				    const struct holding *holding, const char *path)
{
	const struct held_content *own = map_get_text(&authors->own, path);
	struct held_content applied = { 0 };

	if (!own)
		held_read_applied(arena, &holding->store, path, &applied);
	return own ? *own : applied;
}

void author_forget(struct authors *authors, const char *path)
{
	map_remove(&authors->own, path, strlen(path));
}
