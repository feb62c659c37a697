#include "base/procfs.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/rooted.h"

#define STAT_SIZE_MAX 4096
#define DEPTH_MAX 256

int procfs_open(void)
{
	struct statfs filesystem;

	auto_close int fd = open("/proc", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstatfs(fd, &filesystem) < 0)
		return fail_errno("open /proc");
	if (filesystem.f_type != PROC_SUPER_MAGIC)
		return fail_advise(fail(ENODEV, "/proc is not procfs"), "mount -t proc proc /proc");
	return fd_take(&fd);
}

int procfs_write(int proc_fd, const char *path, const char *text)
{
	auto_close int fd =
		rooted_openat2(proc_fd, path, O_WRONLY, RESOLVE_BENEATH | RESOLVE_NO_XDEV);
	if (fd < 0)
		return fail_errno("open /proc/%s", path);
	ssize_t taken = write(fd, text, strlen(text));
	if (taken < 0)
		return fail_errno("write /proc/%s", path);
	if (text[taken]) /* a sysctl stops after as many numbers as it holds */
		return fail(EINVAL, "write /proc/%s: \"%s\" is left over", path, text + taken);
	return 0;
}

const char *procfs_fd_path(struct arena *arena, int fd)
{
	return file_link_target(arena, arena_printf(arena, "/proc/thread-self/fd/%d", fd)) ?: "";
}

static pid_t parent_of(int proc_fd, pid_t pid)
{
	auto_arena struct arena arena = { 0 };
	struct bytes status;

	if (file_read(&arena, proc_fd, arena_printf(&arena, "%d/stat", pid), STAT_SIZE_MAX,
		      &status) < 0)
		return 0;
	const char *end = strrchr(status.data, ')'); /* of its name; its state comes next */
	return end ? (pid_t)strtol(end + strlen(") S"), NULL, 10) : 0;
}

pid_t procfs_command_of(int proc_fd, pid_t pid)
{
	pid_t line[3] = { pid };

	for (int depth = 0; line[0] > 1 && depth < DEPTH_MAX; depth++) {
		line[2] = line[1];
		line[1] = line[0];
		line[0] = parent_of(proc_fd, line[1]);
	}
	return line[0] == 1 ? line[2] : 0;
}
