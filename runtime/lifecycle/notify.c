#include "lifecycle/notify.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "lifecycle/interrupt.h"

#define DIRECTORY "notify"
#define SOCKET_NAME "notify.sock"
#define MOUNT_POINT "/run/notify"
#define BARRIER_TIMEOUT_MS 30000

static const char *host_socket(void)
{
	const char *path = getenv("NOTIFY_SOCKET");

	return path && *path ? path : NULL;
}

int notify_configure(struct arena *arena, const char *state_root, const char *id,
		     struct config *config)
{
	const char *root;

	if (!host_socket() || !config->process)
		return 0;
	TRY(path_absolute(arena, state_root, &root));
	list_push(arena, &config->mounts,
		  { .destination = MOUNT_POINT,
		    .source = arena_printf(arena, "%s/%s/" DIRECTORY, root, id),
		    .options = text_split(arena, "bind nosuid noexec nodev ro", " ") });
	env_set(arena, &config->process->env, "NOTIFY_SOCKET", MOUNT_POINT "/" SOCKET_NAME);
	return 0;
}

int notify_furnish(const struct container *container, const struct config *config)
{
	if (!host_socket() || !config->text.data)
		return 0;
	if (mkdirat(container->dir_fd, DIRECTORY, 0) < 0 ||
	    fchmodat(container->dir_fd, DIRECTORY, 0755, 0) < 0)
		return fail_errno("create the directory for NOTIFY_SOCKET");
	return 0;
}

int notify_listen(const struct container *container, int *fd)
{
	*fd = -1;
	if (!host_socket() || faccessat(container->dir_fd, DIRECTORY, F_OK, 0) < 0)
		return 0;
	*fd = TRY(channel_bind(container->dir_fd, DIRECTORY "/" SOCKET_NAME, SOCK_DGRAM));
	if (fchmodat(container->dir_fd, DIRECTORY "/" SOCKET_NAME, 0777, 0) < 0)
		return fail_errno("open NOTIFY_SOCKET to the container's users");
	return 0;
}

static int connect_to_host(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *name = host_socket();

	if (!name || *name != '@')
		return name ? channel_connect(name, SOCK_DGRAM)
			    : fail(ENOENT, "NOTIFY_SOCKET is not set");
	size_t length = strnlen(name, sizeof(address.sun_path));
	memcpy(address.sun_path + 1, name + 1, length - 1);
	auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address,
			      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) < 0)
		return fail_errno("connect to %s", name);
	return fd_take(&fd);
}

static int send_line(int fd, const char *line, const struct channel_fds *fds)
{
	return channel_send_raw(fd, line, strlen(line), fds);
}

/* systemd finds the unit from the sender, which must therefore live until it has been heard. */
static int await_barrier(int host_fd)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno("create a pipe");
	auto_close int read_fd = ends[0], write_fd = ends[1];
	TRY(send_line(host_fd, "BARRIER=1", ONE_FD(write_fd)));
	fd_close(&write_fd);
	poll(&(struct pollfd){ .fd = read_fd }, 1, BARRIER_TIMEOUT_MS);
	return 0;
}

static int becomes_ready(struct arena *arena, int fd, int pidfd)
{
	for (;;) {
		struct pollfd events[] = { { fd, POLLIN }, { pidfd, POLLIN } };
		char text[4096];
		TRY(interrupt_poll(events, ARRAY_SIZE(events)));
		if (!events[0].revents)
			return false;
		ssize_t size = recv(fd, text, sizeof(text) - 1, 0);
		text[size > 0 ? size : 0] = '\0';
		arena_release(arena);
		const string_list lines = text_split(arena, text, "\n");
		if (string_list_has(&lines, "READY=1"))
			return true;
	}
}

static int relay(int fd, int pidfd, pid_t main_pid)
{
	auto_arena struct arena arena = { 0 };

	if (!TRY(becomes_ready(&arena, fd, pidfd)))
		return 0;
	auto_close int host_fd = TRY(connect_to_host());
	TRY(send_line(host_fd, "READY=1\n", NULL));
	TRY(send_line(host_fd, arena_printf(&arena, "MAINPID=%d\n", main_pid), NULL));
	return await_barrier(host_fd);
}

int notify_relay(int fd, int pidfd, pid_t main_pid)
{
	if (fd < 0)
		return 0;
	if (main_pid > 0)
		return relay(fd, pidfd, main_pid);

	pid_t runtime = getpid(), pid = fork();
	if (pid == 0)
		_exit(fd_close_others(0, (int[]){ fd, pidfd }, 2) < 0 ||
		      relay(fd, pidfd, runtime) < 0);
	return pid < 0 ? fail_errno("start the relay for NOTIFY_SOCKET") : 0;
}
