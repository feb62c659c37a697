#include "egress/owner.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/procfs.h"
#include "egress/inside.h"
#include "egress/netlink.h"

struct owner_question {
	struct arena *arena; /* the asker's, who waits meanwhile */
	const struct endpoint *client, *server;
	owner_list trees;
};

static DIR *list_below(int parent_fd, const char *name)
{
	auto_close int fd = openat(parent_fd, name, O_PATH | O_CLOEXEC);

	return fd < 0 ? NULL : dir_list(fd);
}

static bool holds(int process_fd, const char *wanted)
{
	auto_closedir DIR *fds = list_below(process_fd, "fd");
	char target[64];

	for (const struct dirent *entry; fds && (entry = dir_next(fds));) {
		ssize_t size = readlinkat(dirfd(fds), entry->d_name, target, sizeof(target));
		if (size == (ssize_t)strlen(wanted) && memcmp(target, wanted, (size_t)size) == 0)
			return true;
	}
	return false;
}

static void answer(const struct owner_finder *finder, struct owner_question *question)
{
	uint32_t inode = netlink_find_socket(question->client, question->server);
	const char *wanted = arena_printf(question->arena, "socket:[%" PRIu32 "]", inode);
	auto_closedir DIR *processes = inode ? dir_list(finder->proc_fd) : NULL;
	struct stat tree;

	for (const struct dirent *entry; processes && (entry = dir_next(processes));) {
		if (!isdigit((unsigned char)*entry->d_name))
			continue;
		auto_close int fd = openat(finder->proc_fd, entry->d_name, O_PATH | O_CLOEXEC);
		if (holds(fd, wanted) && fstatat(fd, "ns/mnt", &tree, 0) == 0)
			list_push(question->arena, &question->trees,
				  { .tree = tree.st_ino,
				    .command = procfs_command_of(
					    finder->proc_fd,
					    (pid_t)strtol(entry->d_name, NULL, 10)) });
	}
}

static int serve(void *context)
{
	struct owner_finder *finder = context;
	bool is_inside = socket_enter_namespace(finder->peer_fd) == 0;
	struct owner_question *question;

	while (read(finder->ends[1], &question, sizeof(question)) == sizeof(question)) {
		if (is_inside)
			answer(finder, question);
		fd_write_all(finder->ends[1], "", 1);
	}
	return 0;
}

int owner_start(struct owner_finder *finder, int peer_fd)
{
	if (finder->thread.is_running)
		return 0;
	finder->peer_fd = peer_fd;
	TRY(channel_open(finder->ends));
	return thread_begin(&finder->thread, serve, finder);
}

owner_list owner_find(struct owner_finder *finder, struct arena *arena,
		      const struct endpoint *client, const struct endpoint *server)
{
	struct owner_question question = { .arena = arena, .client = client, .server = server };
	struct owner_question *address = &question;
	char done;

	pthread_mutex_lock(&finder->lock);
	if (fd_write_all(finder->ends[0], &address, sizeof(address)) == 0 &&
	    read(finder->ends[0], &done, 1) != 1)
		abort(); /* the thread may still write to the question */
	pthread_mutex_unlock(&finder->lock);
	return question.trees;
}
