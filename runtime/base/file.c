#include "base/file.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

/* The kernel's own files have no size, and give at most this much at a time. */
#define PAGE_BYTES 4096

#define REMOVAL_DEPTH_MAX 64

struct bytes bytes_of(struct arena *arena, const char *text)
{
	return (struct bytes){ arena_strdup(arena, text), strlen(text) };
}

const char *file_link_target(struct arena *arena, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));

	return length > 0 ? arena_copy(arena, target, (size_t)length) : NULL;
}

int file_read_fd(struct arena *arena, int fd, const char *name, size_t limit, struct bytes *out)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno("read %s", name);
	size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
	size_t capacity = 0, size = 0;
	char *data = NULL;
	while (MAX(size, expected) <= limit) {
		if (size == capacity) {
			capacity = MIN(MAX(2 * capacity, (expected ? expected : PAGE_BYTES) + 1),
				       limit + 1);
			char *grown = arena_alloc(arena, capacity + 1);
			data = size ? memcpy(grown, data, size) : grown;
		}
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, data + size, capacity - size));
		if (got < 0)
			return fail_errno("read %s", name);
		size += (size_t)got;
		/* There was room for more than the file's size, so a read that ends there is the
		 * last. */
		if (got == 0 || size == expected) {
			*out = (struct bytes){ data, size };
			return 0;
		}
	}
	return fail(EFBIG, "%s is larger than the limit of %zu bytes", name, limit);
}

int file_read(struct arena *arena, int dir_fd, const char *path, size_t limit, struct bytes *out)
{
	auto_close int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return fail_errno("open %s", path);
	return file_read_fd(arena, fd, path, limit, out);
}

int file_in_memory(const void *data, size_t size)
{
	auto_close int fd = memfd_create("paddock", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || fd_write_all(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return fail_errno("create a file in memory");
	return fd_take(&fd);
}

int file_read_memory(struct arena *arena, int fd, struct bytes *out)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno("read a file in memory");
	out->size = (size_t)status.st_size;
	out->data = arena_alloc(arena, out->size + 1);
	return pread(fd, out->data, out->size, 0) == status.st_size
		       ? 0
		       : fail_code(EIO, "read a file in memory");
}

int file_write(int dir_fd, const char *path, const char *text)
{
	auto_close int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
	if (fd < 0)
		return fail_errno("open %s", path);
	if (TEMP_FAILURE_RETRY(write(fd, text, strlen(text))) < 0)
		return fail_errno("write \"%s\" to %s", text, path);
	return 0;
}

uint64_t file_size_limit(void)
{
	struct rlimit limit = { RLIM_INFINITY };

	getrlimit(RLIMIT_FSIZE, &limit);
	return limit.rlim_cur;
}

int file_replace(int dir_fd, const char *path, const void *data, size_t size, mode_t mode)
{
	char temporary[PATH_MAX + 16];
	uint32_t salt;

	if (size > file_size_limit())
		return fail(EFBIG, "write %s: it would be larger than `ulimit -f` allows", path);
	if (getrandom(&salt, sizeof(salt), GRND_INSECURE) < 0)
		return fail_errno("name a temporary file for %s", path);
	snprintf(temporary, sizeof(temporary), "%s.%08x~", path, salt);
	auto_close int fd =
		openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return fail_errno("create %s", path);
	if (fd_write_all(fd, data, size) < 0 || renameat(dir_fd, temporary, dir_fd, path) < 0) {
		int r = fail_errno("write %s", path);
		unlinkat(dir_fd, temporary, 0);
		return r;
	}
	return 0;
}

struct removal {
	int top_fd;
	unsigned hoisted;
};

/* Moves a directory up to the top of the tree, so that any depth takes few descriptors. */
static int hoist(struct removal *removal, int dir_fd, const char *name)
{
	char fresh[32];
	int r;

	do {
		snprintf(fresh, sizeof(fresh), "deep.%u", removal->hoisted++);
		r = renameat(dir_fd, name, removal->top_fd, fresh);
	} while (r < 0 && (errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR));
	return r < 0 ? fail_errno("remove %s", name) : 0;
}

static int remove_entry(struct removal *removal, int dir_fd, const char *name, unsigned depth)
{
	unsigned hoisted;

	if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return fail_errno("remove %s", name);

	/* Its owner may have closed it, as Go does with its modules. */
	if (faccessat(dir_fd, name, R_OK | W_OK | X_OK, AT_EACCESS) < 0 &&
	    fchmodat(dir_fd, name, 0700, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
		return fail_errno("remove %s", name);
	if (depth == REMOVAL_DEPTH_MAX)
		return hoist(removal, dir_fd, name);
	auto_close int fd = openat(dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (depth == 0)
		removal->top_fd = fd;
	do {
		auto_closedir DIR *dir = fd < 0 ? NULL : dir_list(fd);
		if (!dir)
			return errno == ENOENT ? 0 : fail_errno("list %s", name);
		hoisted = removal->hoisted;
		for (struct dirent *entry; (entry = dir_next(dir));)
			TRY(remove_entry(removal, fd, entry->d_name, depth + 1));
	} while (depth == 0 && removal->hoisted != hoisted);
	if (unlinkat(dir_fd, name, AT_REMOVEDIR) < 0 && errno != ENOENT)
		return fail_errno("remove %s", name);
	return 0;
}

int file_remove_tree(int dir_fd, const char *name)
{
	return remove_entry(&(struct removal){ 0 }, dir_fd, name, 0);
}

static int make_private_directories(const char *path)
{
	auto_arena struct arena arena = { 0 };
	char *partial = arena_printf(&arena, "%s/", path);

	for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(partial, 0700) < 0 && errno != EEXIST)
			return fail_errno("create directory %s", partial);
		*slash = '/';
	}
	return 0;
}

int dir_open_private(const char *path)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	struct stat status;

	auto_close int fd = open(path, flags);
	if (fd < 0 && errno == ENOENT) {
		TRY(make_private_directories(path));
		fd = open(path, flags);
	}
	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno("open directory %s", path);
	if (status.st_uid != geteuid())
		return fail(EPERM, "%s belongs to uid %u, not to uid %u", path, status.st_uid,
			    geteuid());
	if (status.st_mode & (S_IWGRP | S_IWOTH))
		return fail(EPERM, "other users can write %s; to fix: chmod 700 it", path);
	return fd_take(&fd);
}

/* The kernel grants no read lease beside a writer. One that comes meanwhile sends an ignored
 * signal. */
bool file_is_being_written(int fd)
{
	return fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 &&
	       errno == EAGAIN;
}
