#include "confine/broker/peers.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/rooted.h"
#include "confine/credentials.h"

#define TABLE_SIZE_MAX ((size_t)256 << 20)
/* SIOCUNIXFILE, whose header clashes with the C library's. */
#define OPEN_BOUND_FILE SIOCPROTOPRIVATE

int peers_open(struct arena *arena, const string_list *granted, struct peers *peers)
{
	*peers = (struct peers){ epoll_create1(EPOLL_CLOEXEC) };
	if (peers->own_fd < 0)
		return fail_errno("create a table of sockets");
	list_each(path, granted) {
		int fd = open(*path, O_PATH | O_CLOEXEC);
		if (fd >= 0)
			list_push(arena, &peers->granted, fd);
		else if (errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != ELOOP)
			return fail_errno("open %s", *path);
	}
	return 0;
}

struct sockaddr_un peers_address(int file_fd)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/thread-self/fd/%d", file_fd);
	return address;
}

static int identify(int fd, uint64_t *identity)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno("examine a socket");
	*identity = XXH3_64bits((uint64_t[]){ status.st_dev, status.st_ino }, 2 * sizeof(uint64_t));
	return 0;
}

/*
 * An epoll set does not keep a socket open, and forgets it when it closes. Until then the socket
 * holds its file, so no other file can have the identity that is stored beside it. sock_diag would
 * need no table, but tells apart neither the subvolumes of btrfs nor inode numbers above 32 bits.
 */
int peers_note_own(const struct peers *peers, int socket_fd)
{
	struct sockaddr_un name = { 0 }, peer;
	uint64_t identity = 0;

	/* A connection has its listener's file, and the host may have passed one in. */
	if (getsockname(socket_fd, (struct sockaddr *)&name, &(socklen_t){ sizeof(name) }) < 0 ||
	    name.sun_family != AF_UNIX || !*name.sun_path ||
	    getpeername(socket_fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) }) == 0)
		return 0;
	TRY(credentials_use(CAPABILITY(CAP_NET_ADMIN), true));
	auto_close int file_fd = ioctl(socket_fd, OPEN_BOUND_FILE);
	int r = file_fd < 0 ? fail_errno("find a socket's file") : identify(file_fd, &identity);
	TRY(last_failure(r, credentials_use(CAPABILITY(CAP_NET_ADMIN), false)));
	struct epoll_event entry = { .data.u64 = identity };
	if (epoll_ctl(peers->own_fd, EPOLL_CTL_ADD, socket_fd, &entry) < 0 && errno != EEXIST)
		return fail_errno("note a socket");
	return 0;
}

static int table_has(struct arena *arena, const char *path, const char *text)
{
	struct bytes table;

	TRY(file_read(arena, AT_FDCWD, path, TABLE_SIZE_MAX, &table));
	return memmem(table.data, table.size, text, strlen(text)) != NULL;
}

static int is_own(struct arena *arena, const struct peers *peers, uint64_t identity)
{
	return table_has(arena, arena_printf(arena, "/proc/thread-self/fdinfo/%d", peers->own_fd),
			 arena_printf(arena, " data: %16" PRIx64 " ", identity));
}

/* Names can change at any moment, so they only say where in a granted directory to look. */
static bool is_granted(struct arena *arena, int granted_fd, const char *path, uint64_t identity)
{
	uint64_t found = 0;

	if (identify(granted_fd, &found) == 0 && found == identity)
		return true;
	const char *below = path_below(path, procfs_fd_path(arena, granted_fd));
	auto_close int fd = below ? rooted_open_literal(granted_fd, below, O_PATH) : -1;
	return fd >= 0 && identify(fd, &found) == 0 && found == identity;
}

/* A datagram socket finds out without a word to whoever is there. */
static bool is_bound(int file_fd)
{
	const struct sockaddr_un address = peers_address(file_fd);
	auto_close int probe_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return connect(probe_fd, (const struct sockaddr *)&address, sizeof(address)) == 0 ||
	       errno != ECONNREFUSED;
}

/*
 * Servers replace a file that refuses connections, and clients wait at one. That is the truth of a
 * stale file, and of a socket that the sandbox has bound and not yet listened on.
 */
static int refuse(struct arena *arena, int file_fd, const char *path)
{
	const char *name = path_name(path);
	bool is_foreign =
		is_bound(file_fd) &&
		!TRY(table_has(arena, "/proc/net/unix", arena_printf(arena, "/%s\n", name))) &&
		!TRY(table_has(arena, "/proc/net/unix", arena_printf(arena, " %s\n", name))) &&
		is_bound(
			file_fd); /* still, so it is not missing from the table for having closed */

	return fail_code(is_foreign ? EACCES : ECONNREFUSED, "connect to %s", path);
}

int peers_check(struct arena *arena, const struct peers *peers, int file_fd)
{
	uint64_t identity = 0;

	TRY(identify(file_fd, &identity));
	if (TRY(is_own(arena, peers, identity)))
		return 0;
	const char *path = procfs_fd_path(arena, file_fd);
	list_each(granted_fd, &peers->granted)
		if (is_granted(arena, *granted_fd, path, identity))
			return 0;
	return refuse(arena, file_fd, path);
}
