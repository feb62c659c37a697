#include "rootfs/copy.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

#define DEPTH_MAX 256
#define SOURCE_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static int copy_entries(int from_fd, int to_fd, int depth);

static int copy_file(int from_dir, int to_dir, const char *name)
{
	auto_close int from_fd = openat(from_dir, name, O_RDONLY | SOURCE_FLAGS);
	auto_close int to_fd = openat(to_dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t sent = from_fd < 0 || to_fd < 0 ? -1 : 1;

	while (sent > 0)
		sent = sendfile(to_fd, from_fd, NULL, INT_MAX);
	return sent < 0 ? fail_errno("copy %s", name) : 0;
}

static int copy_link(int from_dir, int to_dir, const char *name)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(from_dir, name, target, sizeof(target) - 1);

	if (length >= 0)
		target[length] = '\0';
	return length < 0 || symlinkat(target, to_dir, name) < 0 ? fail_errno("copy %s", name) : 0;
}

static int copy_subdirectory(int from_dir, int to_dir, const char *name, int depth)
{
	if (depth >= DEPTH_MAX)
		return fail(ELOOP, "copy %s: it lies more than %d directories deep", name,
			    DEPTH_MAX);
	if (mkdirat(to_dir, name, 0700) < 0)
		return fail_errno("copy %s", name);
	auto_close int from_fd = openat(from_dir, name, O_PATH | O_DIRECTORY | SOURCE_FLAGS);
	auto_close int to_fd = openat(to_dir, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (from_fd < 0 || to_fd < 0)
		return fail_errno("copy %s", name);
	return copy_entries(from_fd, to_fd, depth + 1);
}

static int copy_attributes(int to_dir, const char *name, const struct stat *status)
{
	const struct timespec times[] = { status->st_atim, status->st_mtim };

	/* An owner that the user namespace does not map cannot be given. */
	if ((fchownat(to_dir, name, status->st_uid, status->st_gid, AT_SYMLINK_NOFOLLOW) < 0 &&
	     errno != EINVAL) ||
	    (!S_ISLNK(status->st_mode) &&
	     fchmodat(to_dir, name, status->st_mode & ALLPERMS, 0) < 0) ||
	    utimensat(to_dir, name, times, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno("copy the attributes of %s", name);
	return 0;
}

static int copy_entry(int from_dir, int to_dir, const char *name, int depth)
{
	struct stat status;

	if (fstatat(from_dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno("examine %s", name);
	if (S_ISDIR(status.st_mode))
		TRY(copy_subdirectory(from_dir, to_dir, name, depth));
	else if (S_ISREG(status.st_mode))
		TRY(copy_file(from_dir, to_dir, name));
	else if (S_ISLNK(status.st_mode))
		TRY(copy_link(from_dir, to_dir, name));
	else if (mknodat(to_dir, name, status.st_mode, status.st_rdev) < 0)
		return fail_errno("copy %s", name);
	return copy_attributes(to_dir, name, &status);
}

static int copy_entries(int from_fd, int to_fd, int depth)
{
	auto_closedir DIR *dir = dir_list(from_fd);
	if (!dir)
		return fail_errno("list a directory to copy");
	for (struct dirent *entry; (entry = dir_next(dir));)
		TRY(copy_entry(from_fd, to_fd, entry->d_name, depth));
	return 0;
}

int copy_directory(int from_fd, int to_fd)
{
	return copy_entries(from_fd, to_fd, 0);
}
