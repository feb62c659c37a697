/*
 * A library that each program in a sandbox loads, so that a guarded file can be replaced.
 *
 * A protected file in an ordinary directory has a view mounted on it, and the kernel lets nobody
 * remove or rename a mount point: git could not check out another .mcp.json, nor `sed -i` edit one.
 * When such a call has failed, the library asks the view for the same effect. For
 * unlink(".mcp.json") the view holds the file's removal, and answers "no such file" from then on.
 * The name is still in the directory, so the library leaves it out of listings, and has the view
 * make the file anew when an open(2) that should create it fails. Nor does it list a reserved
 * directory, such as an empty .vscode, which `git clean` would otherwise find.
 *
 * Nothing is enforced here. A program without the library gets EBUSY, and changes nothing.
 */
#undef _FILE_OFFSET_BITS /* both names of each function are defined */
#undef _FORTIFY_SOURCE
#include "held/preload.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "held/preload_next.h"

/* paddock fills this in for each sandbox, so the compiler must not know it. */
__attribute__((visibility("hidden"))) char mount_points[PRELOAD_NAMES_SIZE] = PRELOAD_NAMES_MARK;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */
/* AddressSanitizer's library would refuse to come after this one. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

static int open_raw(int dir_fd, const char *path, int flags, mode_t mode)
{
	return (int)syscall(SYS_openat, dir_fd, path, flags | O_CLOEXEC, mode);
}

static bool examine(int dir_fd, const char *path, int flags, struct statx *status)
{
	return syscall(SYS_statx, dir_fd, path, AT_SYMLINK_NOFOLLOW | flags, STATX_BASIC_STATS,
		       status) == 0;
}

static bool is_mount(int dir_fd, const char *path)
{
	struct statx status;

	return examine(dir_fd, path, AT_STATX_DONT_SYNC, &status) &&
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* Returns 0 or an errno, which is EOPNOTSUPP outside a view. `suffix` is added to the path. */
static int call(int dir_fd, const char *path, const char *suffix, struct preload_call request)
{
	char whole[PATH_MAX];
	int length = dir_fd == AT_FDCWD || *path == '/'
			     ? snprintf(whole, sizeof(whole), "%s%s", path, suffix)
			     : snprintf(whole, sizeof(whole), "/proc/self/fd/%d/%s%s", dir_fd, path,
					suffix);

	if (length >= (int)sizeof(whole))
		return EOPNOTSUPP;
	return syscall(SYS_lsetxattr, whole, PRELOAD_ATTRIBUTE, &request, sizeof(request), 0) < 0
		       ? errno
		       : 0;
}

static bool is_in_view(int dir_fd, const char *path, const char *suffix)
{
	return call(dir_fd, path, suffix, (struct preload_call){ .verb = PRELOAD_ASK }) == 0;
}

/* The result of a call that has failed with `failure`, now that the view has given `answer`. */
static int conclude(int failure, int answer)
{
	errno = answer == EOPNOTSUPP ? failure : answer;
	return answer ? -1 : 0;
}

static int remove_mount(int dir_fd, const char *path, bool is_directory)
{
	const struct preload_call request = { .verb = PRELOAD_REMOVE,
					      .mode = is_directory ? S_IFDIR : S_IFREG };
	int answer = call(dir_fd, path, "", request);

	/* Git's objects are a mount in a view, which answers for the whole directory next. */
	if (answer == EOPNOTSUPP && is_directory && is_in_view(dir_fd, path, "/.."))
		answer = 0;
	return conclude(EBUSY, answer);
}

int unlinkat(int dir_fd, const char *path, int flags)
{
	int r = NEXT(unlinkat)(dir_fd, path, flags);

	return r < 0 && errno == EBUSY ? remove_mount(dir_fd, path, flags & AT_REMOVEDIR) : r;
}

int unlink(const char *path)
{
	int r = NEXT(unlink)(path);

	return r < 0 && errno == EBUSY ? remove_mount(AT_FDCWD, path, false) : r;
}

int rmdir(const char *path)
{
	int r = NEXT(rmdir)(path);

	return r < 0 && errno == EBUSY ? remove_mount(AT_FDCWD, path, true) : r;
}

int remove(const char *path)
{
	return unlink(path) == 0 ? 0 : errno == EISDIR ? rmdir(path) : -1;
}

/* After a failure to create `path`: whether it was a removed mount point, and is there again. */
static bool revive(int dir_fd, const char *path, mode_t mode)
{
	const int failure = errno;

	if (failure != EEXIST && failure != ENOENT)
		return false;
	bool is_revived = is_mount(dir_fd, path) && is_in_view(dir_fd, path, "");
	if (is_revived) {
		const mode_t mask = S_ISDIR(mode) ? 0 : umask(022);
		if (!S_ISDIR(mode))
			umask(mask);
		is_revived = call(dir_fd, path, "",
				  (struct preload_call){ .verb = PRELOAD_CREATE,
							 .mode = mode & ~mask }) == 0;
	}
	errno = failure;
	return is_revived;
}

int mkdirat(int dir_fd, const char *path, mode_t mode)
{
	return NEXT(mkdirat)(dir_fd, path, mode) == 0 || revive(dir_fd, path, S_IFDIR) ? 0 : -1;
}

int mkdir(const char *path, mode_t mode)
{
	return NEXT(mkdir)(path, mode) == 0 || revive(AT_FDCWD, path, S_IFDIR) ? 0 : -1;
}

/* `...` stands for the arguments before the flags. */
#define OPEN(name, dir_fd, ...)                                                  \
	va_list rest;                                                            \
	va_start(rest, flags);                                                   \
	const mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0; \
	va_end(rest);                                                            \
	int fd = NEXT(name)(__VA_ARGS__, flags, mode);                           \
	return fd < 0 && flags & O_CREAT && revive(dir_fd, path, S_IFREG | mode) \
		       ? NEXT(name)(__VA_ARGS__, flags & ~O_EXCL, mode)          \
		       : fd

int open(const char *path, int flags, ...)
{
	OPEN(open, AT_FDCWD, path);
}

int open64(const char *path, int flags, ...)
{
	OPEN(open64, AT_FDCWD, path);
}

int openat(int dir_fd, const char *path, int flags, ...)
{
	OPEN(openat, dir_fd, dir_fd, path);
}

int openat64(int dir_fd, const char *path, int flags, ...)
{
	OPEN(openat64, dir_fd, dir_fd, path);
}

static FILE *open_stream(__typeof__(&fopen) next, const char *path, const char *how)
{
	FILE *stream = next(path, how);

	if (stream || *how == 'r' || !revive(AT_FDCWD, path, S_IFREG | 0666))
		return stream;
	return next(path, strchr(how, 'x') ? strchr(how, '+') ? "w+" : "w" : how);
}

FILE *fopen(const char *path, const char *how)
{
	return open_stream(NEXT(fopen), path, how);
}

FILE *fopen64(const char *path, const char *how)
{
	return open_stream(NEXT(fopen64), path, how);
}

static bool is_listed(const char *name)
{
	const size_t length = strlen(name);

	for (const char *at = mount_points + strlen(PRELOAD_NAMES_MARK); *at;
	     at = strchr(at, '/') + 1)
		if (*at == *name && strncmp(at, name, length) == 0 && at[length] == '/')
			return true;
	return false;
}

static bool is_removed(DIR *dir, const char *name)
{
	const int saved = errno;

	bool is_gone = is_listed(name) &&
		       call(dirfd(dir), name, "", (struct preload_call){ .verb = PRELOAD_FIND }) ==
			       ENOENT &&
		       is_mount(dirfd(dir), name);
	errno = saved;
	return is_gone;
}

struct dirent *readdir(DIR *dir)
{
	struct dirent *entry;

	while ((entry = NEXT(readdir)(dir)) && is_removed(dir, entry->d_name))
		continue;
	return entry;
}

struct dirent64 *readdir64(DIR *dir)
{
	struct dirent64 *entry;

	while ((entry = NEXT(readdir64)(dir)) && is_removed(dir, entry->d_name))
		continue;
	return entry;
}

struct named_at {
	int dir_fd;
	const char *path;
};

static bool copy_content(int from_fd, int to_fd, const struct statx *like)
{
	const struct timespec time = { like->stx_mtime.tv_sec, like->stx_mtime.tv_nsec };
	char buffer[4096];
	ssize_t size;

	while ((size = read(from_fd, buffer, sizeof(buffer))) > 0)
		if (write(to_fd, buffer, (size_t)size) != size)
			return false;
	fchmod(to_fd, like->stx_mode & ALLPERMS);
	futimens(to_fd, (struct timespec[]){ time, time });
	return size == 0;
}

/* A file on which something is mounted is written over. Any other is replaced, as by a rename. */
static int open_target(struct named_at to, mode_t mode)
{
	if (!is_mount(to.dir_fd, to.path) && syscall(SYS_unlinkat, to.dir_fd, to.path, 0) < 0 &&
	    errno != ENOENT)
		return -1;
	return openat(to.dir_fd, to.path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
		      mode | S_IWUSR);
}

static int move_by_copy(struct named_at from, struct named_at to, const struct statx *source)
{
	int from_fd = open_raw(from.dir_fd, from.path, O_RDONLY | O_NOFOLLOW, 0);
	int to_fd = from_fd < 0 ? -1 : open_target(to, source->stx_mode & ALLPERMS);
	bool is_copied = to_fd >= 0 && copy_content(from_fd, to_fd, source);
	const int failure = errno;

	close(from_fd);
	close(to_fd);
	errno = failure;
	return is_copied ? unlinkat(from.dir_fd, from.path, 0) : -1;
}

static bool lies_in_view(struct named_at place)
{
	char parent[PATH_MAX];
	const char *slash = strrchr(place.path, '/');

	snprintf(parent, sizeof(parent), "%.*s", slash ? (int)(slash + 1 - place.path) : 0,
		 place.path);
	return is_in_view(place.dir_fd, place.path, "") || is_in_view(place.dir_fd, parent, ".");
}

/* After a rename has failed. For a directory, EXDEV has `mv` and the like copy it themselves. */
static int rename_across(struct named_at from, struct named_at to, unsigned flags)
{
	const int failure = errno;
	struct statx source, target;

	if ((failure != EBUSY && failure != EXDEV && failure != EEXIST) || flags > RENAME_NOREPLACE)
		return -1;
	const bool exists = examine(to.dir_fd, to.path, 0, &target);
	if (!examine(from.dir_fd, from.path, 0, &source) || (exists && flags))
		return conclude(failure, EOPNOTSUPP);
	const bool is_ours = lies_in_view(from) || lies_in_view(to);
	if (!S_ISREG(source.stx_mode))
		return conclude(is_ours && failure == EBUSY ? EXDEV : failure, EOPNOTSUPP);
	if (!is_ours && !(failure == EBUSY && !is_mount(from.dir_fd, from.path)))
		return conclude(failure, EOPNOTSUPP);
	return move_by_copy(from, to, &source);
}

int renameat2(int from_fd, const char *from, int to_fd, const char *to, unsigned flags)
{
	return syscall(SYS_renameat2, from_fd, from, to_fd, to, flags) == 0
		       ? 0
		       : rename_across((struct named_at){ from_fd, from },
				       (struct named_at){ to_fd, to }, flags);
}

int renameat(int from_fd, const char *from, int to_fd, const char *to)
{
	return NEXT(renameat)(from_fd, from, to_fd, to) == 0
		       ? 0
		       : rename_across((struct named_at){ from_fd, from },
				       (struct named_at){ to_fd, to }, 0);
}

int rename(const char *from, const char *to)
{
	return NEXT(rename)(from, to) == 0 ? 0
					   : rename_across((struct named_at){ AT_FDCWD, from },
							   (struct named_at){ AT_FDCWD, to }, 0);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */
