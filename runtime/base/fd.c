#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

void fd_close(int *fd)
{
	int saved_errno = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved_errno;
}

void dir_close(DIR **dir)
{
	if (*dir)
		closedir(*dir);
	*dir = NULL;
}

int fd_write_all(int fd, const void *bytes, size_t size)
{
	const char *next = bytes;

	while (size > 0) {
		ssize_t written = write(fd, next, size);
		if (written >= 0) {
			next += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -1;
		}
	}
	return 0;
}

int fd_close_others(int first, const int *keep, size_t keep_count)
{
	for (;;) {
		unsigned kept = ~0U; /* the lowest kept descriptor from `first` up */
		for (size_t i = 0; i < keep_count; i++)
			if (keep[i] >= first && (unsigned)keep[i] < kept)
				kept = (unsigned)keep[i];
		if (kept > (unsigned)first && close_range((unsigned)first, kept - 1, 0) < 0)
			return fail_errno("close stray descriptors");
		if (kept == ~0U)
			return 0;
		first = (int)kept + 1;
	}
}

int fd_detach_stdio(void)
{
	auto_close int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (null_fd < 0)
		return fail_errno("open /dev/null");
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(null_fd, fd) < 0)
			return fail_errno("redirect descriptor %d", fd);
	return 0;
}

DIR *dir_list(int fd)
{
	int listed_fd = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (listed_fd < 0)
		return NULL;
	DIR *dir = fdopendir(listed_fd);
	if (!dir)
		fd_close(&listed_fd);
	return dir;
}

struct dirent *dir_next(DIR *dir)
{
	struct dirent *entry;

	errno = 0;
	do
		entry = readdir(dir);
	while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
	return entry;
}
