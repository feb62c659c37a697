#include "held/change.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "git/config_edit.h"
#include "git/harmless.h"
#include "secrets/redact.h"

#define LOCK_ATTEMPTS 200
#define LOCK_PAUSE_US 1000

/* Also gives what the host had when the change was first held. */
static int read_sides(struct arena *arena, const struct held_store *store, const char *path,
		      struct held_change *change, struct held_content *old)
{
	*change = (struct held_change){ .path = path };
	if (!TRY(held_read(arena, store, HELD_NEW, path, &change->new)))
		return false;
	TRY(held_read(arena, store, HELD_OLD, path, old));
	TRY(held_read(arena, store, HELD_HOST, path, &change->host));
	change->is_overtaken = !held_content_equal(old, &change->host);
	return true;
}

static bool merge_config(struct arena *arena, struct held_change *change,
			 const struct held_content *old)
{
	struct bytes merged = change->host.bytes;

	if (!change->is_overtaken || !git_is_config(change->path) || !S_ISREG(change->new.mode) ||
	    !S_ISREG(change->host.mode) ||
	    !git_config_merge(arena, old->bytes, change->new.bytes, &merged))
		return false;
	change->new = (struct held_content){ .mode = change->new.mode, .bytes = merged };
	change->is_overtaken = false;
	return true;
}

static bool is_same_config(struct arena *arena, const struct held_change *change)
{
	return git_is_config(change->path) && S_ISREG(change->host.mode) &&
	       S_ISREG(change->new.mode) &&
	       git_config_says_same(arena, change->host.bytes, change->new.bytes);
}

int held_examine(struct arena *arena, const struct held_store *store, const char *path,
		 struct held_change *change)
{
	struct held_content old;

	if (!TRY(read_sides(arena, store, path, change, &old)))
		return false;
	/* It was written back as it was, or never written after it had been opened to be. */
	if (held_content_equal(&old, &change->new))
		return false;
	merge_config(arena, change, &old);
	return !held_content_equal(&change->host, &change->new) && !is_same_config(arena, change);
}

int held_examine_all(struct arena *arena, const struct held_store *store, held_changes *changes)
{
	string_list paths = { 0 };
	struct held_change change;

	TRY(held_list(arena, store, &paths));
	list_each(path, &paths)
		if (TRY(held_examine(arena, store, *path, &change)))
			list_push(arena, changes, change);
	return 0;
}

const char *held_change_kind(const struct held_change *change)
{
	return !change->new.mode ? "removed" : change->host.mode ? "changed" : "added";
}

static const char *lock_name(struct arena *arena, const char *path)
{
	return arena_printf(arena, "%s.lock", path_name(path));
}

int held_lock(const struct held_store *store, const char *path)
{
	auto_arena struct arena arena = { 0 };
	auto_close int dir_fd =
		TRY(held_make_directory(store, HELD_HOST, path_parent(&arena, path)));

	for (int attempt = 1;; attempt++) {
		int fd = openat(dir_fd, lock_name(&arena, path),
				O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0)
			return fd;
		if (errno != EEXIST || attempt == LOCK_ATTEMPTS)
			return fail_errno("take git's lock %s.lock", path);
		usleep(LOCK_PAUSE_US);
	}
}

int held_unlock(const struct held_store *store, const char *path, int lock_fd,
		const struct held_content *content)
{
	auto_arena struct arena arena = { 0 };
	auto_close int dir_fd = TRY(held_open(store, HELD_HOST, path_parent(&arena, path), O_PATH));
	const char *lock = lock_name(&arena, path);

	if (content && fd_write_all(lock_fd, content->bytes.data, content->bytes.size) == 0 &&
	    fchmod(lock_fd, content->mode & ALLPERMS) == 0 &&
	    (!content->modified.tv_sec ||
	     futimens(lock_fd, (struct timespec[]){ content->modified, content->modified }) == 0) &&
	    renameat(dir_fd, lock, dir_fd, path_name(path)) == 0)
		return 0;
	int r = content ? fail_errno("write %s", path) : 0;
	unlinkat(dir_fd, lock, 0);
	return r;
}

static int check_host(const struct held_store *store, const struct held_change *change)
{
	auto_arena struct arena arena = { 0 };
	struct held_content host;

	TRY(held_read(&arena, store, HELD_HOST, change->path, &host));
	return held_content_equal(&host, &change->host)
		       ? 0
		       : fail(ESTALE, "%s has just been changed on the host", change->path);
}

static int write_to_host(const struct held_store *store, const struct held_change *change,
			 const struct held_content *content)
{
	struct held_content given = { .mode = content->mode & ~(mode_t)(S_IWGRP | S_IWOTH),
				      .bytes = content->bytes };

	/* A file that the user has closed to others, or shares with them, stays so. */
	if (S_ISREG(change->host.mode) && S_ISREG(content->mode) &&
	    !((change->host.mode ^ content->mode) & S_IXUSR))
		given.mode = change->host.mode;
	if (!git_is_config(change->path) || !S_ISREG(content->mode))
		return check_host(store, change)
			       ?: held_write(store, HELD_HOST, change->path, &given);
	auto_close int lock_fd = TRY(held_lock(store, change->path));
	int r = check_host(store, change);
	return last_failure(r, held_unlock(store, change->path, lock_fd, r < 0 ? NULL : &given));
}

/* The directories that a command removed with the file. A sandbox hides an empty one at the top. */
static void remove_directories(const struct held_store *store, const char *path)
{
	auto_arena struct arena arena = { 0 };

	for (struct stat status;;) {
		path = path_parent(&arena, path);
		auto_close int fd = held_open(store, HELD_NEW, path, O_PATH);
		if (fd < 0 || fstat(fd, &status) < 0 ||
		    (!held_is_removal(fd, "", status.st_mode) &&
		     !text_equal(path_parent(&arena, path), store->workspace)))
			return;
		auto_close int dir_fd =
			held_open(store, HELD_HOST, path_parent(&arena, path), O_PATH);
		if (unlinkat(dir_fd, path_name(path), AT_REMOVEDIR) < 0)
			return;
	}
}

int held_give(const struct held_store *store, const struct held_change *change,
	      const struct held_content *content)
{
	auto_arena struct arena arena = { 0 };

	TRY(held_follow_host(store, change->path));
	TRY(write_to_host(store, change, content));
	if (!content->mode)
		remove_directories(store, change->path);
	struct held_content shown = *content;
	if (git_is_config(change->path))
		TRY(held_redact(&arena, change->path, &shown.bytes));
	TRY(held_write(store, HELD_OLD, change->path, &shown));
	return held_drop_if_same(store, change->path);
}

/* Nobody gets a lease on a file that is open for writing. */
bool held_is_being_written(const struct held_store *store, enum held_side side, const char *path)
{
	auto_close int fd = held_open(store, side, path, O_RDONLY);

	return file_is_being_written(fd);
}

int held_drop_if_same(const struct held_store *store, const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct held_change change;

	if (held_is_being_written(store, HELD_NEW, path) ||
	    TRY(held_examine(&arena, store, path, &change)) || S_ISDIR(change.new.mode))
		return 0;
	auto_close int fd = held_open(store, HELD_NEW, path, O_PATH | O_DIRECTORY);
	return fd >= 0 ? 0 : held_drop(store, path);
}

int held_redact(struct arena *arena, const char *path, struct bytes *text)
{
	const struct redaction_terms terms = { .format = SETTINGS_GIT, .reach = REDACT_DOUBTFUL };
	struct redacted_settings copy;
	const enum redaction result =
		text->size ? redact(arena, &terms, *text, &copy) : REDACTION_NEEDLESS;

	if (result == REDACTION_IMPOSSIBLE)
		return fail(EACCES, "there is no telling where the secrets in %s end", path);
	if (result == REDACTION_DONE)
		*text = copy.content;
	return result == REDACTION_DONE;
}

int held_follow_host(const struct held_store *store, const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct held_change change;
	struct held_content old;

	if (!git_is_config(path) || !TRY(read_sides(&arena, store, path, &change, &old)))
		return 0;
	TRY(held_redact(&arena, path, &change.host.bytes));
	change.is_overtaken = !held_content_equal(&old, &change.host);
	if (!merge_config(&arena, &change, &old) || held_is_being_written(store, HELD_NEW, path))
		return 0;
	TRY(held_write(store, HELD_NEW, path, &change.new));
	return held_write(store, HELD_OLD, path, &change.host);
}

static const char *applied_path(struct arena *arena, const struct held_store *store,
				const char *path)
{
	return path_join(arena, path_join(arena, store->workspace, "applied"),
			 path_shorten(path, store->workspace));
}

/* The note comes first, as a running sandbox's helper hears of the new file at once. */
int held_apply(const struct held_store *store, const struct held_change *change)
{
	auto_arena struct arena arena = { 0 };

	TRY(held_write(store, HELD_NOTES, applied_path(&arena, store, change->path), &change->new));
	return held_give(store, change, &change->new);
}

int held_read_applied(struct arena *arena, const struct held_store *store, const char *path,
		      struct held_content *content)
{
	return held_read(arena, store, HELD_NOTES, applied_path(arena, store, path), content);
}
