/*
 * Both ends of a socket. An ADDRESS is a path, @NAME in the abstract namespace, or :PORT on
 * loopback. A server prints "ready" once it listens.
 */
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "probe.h"

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_un local;
		struct sockaddr_in inet;
	};
	socklen_t size;
};

/* Fills `address`, and returns a socket of its family. */
static int open_socket(const char *text, struct address *address)
{
	size_t length = strlen(text);

	*address = (struct address){ .local.sun_family = AF_UNIX };
	if (*text == ':') {
		address->inet.sin_family = AF_INET;
		address->inet.sin_port = htons((uint16_t)probe_value(NULL, text + 1));
		address->inet.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		address->size = sizeof(address->inet);
	} else if (length < sizeof(address->local.sun_path)) {
		memcpy(address->local.sun_path, text, length);
		if (*text == '@')
			address->local.sun_path[0] = '\0';
		address->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
	} else {
		errno = ENAMETOOLONG;
		return -1;
	}
	return socket(address->any.sa_family, SOCK_STREAM, 0);
}

static int listen_at(const char *text)
{
	struct address address;
	int fd = open_socket(text, &address);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &address.any, address.size) < 0 || listen(fd, 16) < 0)
		return -1;
	puts("ready");
	return fd;
}

static int run_connect(char **argv)
{
	struct address address;
	int fd = open_socket(argv[0], &address);

	if (fd < 0 || connect(fd, &address.any, address.size) < 0)
		return -1;
	if (!argv[1])
		return 0;
	if (dprintf(fd, "%s\n", argv[1]) < 0 || shutdown(fd, SHUT_WR) < 0)
		return -1;
	return probe_copy(fd, STDOUT_FILENO);
}

static int run_datagram(char **argv)
{
	struct address address;

	close(open_socket(argv[0], &address));
	int fd = socket(address.any.sa_family, SOCK_DGRAM, 0);
	return fd < 0 ? -1
		      : (int)sendto(fd, argv[1], strlen(argv[1]), 0, &address.any, address.size);
}

static int run_datagrams(char **argv)
{
	struct address address;

	close(open_socket(argv[0], &address));
	int fd = socket(address.any.sa_family, SOCK_DGRAM, 0);
	return fd < 0 || bind(fd, &address.any, address.size) < 0 ? -1
								  : probe_copy(fd, STDOUT_FILENO);
}

static int run_echo(char **argv)
{
	int listener = listen_at(argv[0]);

	for (int fd; listener >= 0 && (fd = accept(listener, NULL, NULL)) >= 0; close(fd))
		probe_copy(fd, fd);
	return -1;
}

/* Takes one connection and one descriptor from it, and prints the text that came with that. */
static int receive_descriptor(const char *address)
{
	char text[65536];
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ text, sizeof(text) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	int listener = listen_at(address);
	int fd = listener < 0 ? -1 : accept(listener, NULL, NULL);
	ssize_t size = fd < 0 ? -1 : recvmsg(fd, &message, 0);

	if (size < 0)
		return -1;
	if (!CMSG_FIRSTHDR(&message)) {
		errno = ENOMSG;
		return -1;
	}
	printf("%.*s\n", (int)size, text);
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static int run_receive(char **argv)
{
	char link[32], target[256];
	int fd = receive_descriptor(argv[0]);

	if (fd < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	ssize_t size = readlink(link, target, sizeof(target));
	return size < 0 ? -1 : printf("%.*s\n", (int)size, target);
}

static int run_console(char **argv)
{
	int terminal = receive_descriptor(argv[0]);

	if (terminal < 0 || (argv[1] && dprintf(terminal, "%s\n", argv[1]) < 0))
		return -1;
	/* A terminal whose other side has closed reads as EIO. */
	return probe_copy(terminal, STDOUT_FILENO) < 0 && errno != EIO ? -1 : 0;
}

const struct probe_command socket_commands[] = {
	{ "connect", "PATH|@NAME|:PORT [LINE]  (prints the answer to the line)", 1, run_connect },
	{ "datagram", "PATH|@NAME|:PORT TEXT", 2, run_datagram },
	{ "datagrams", "PATH|@NAME|:PORT  (prints them until killed)", 1, run_datagrams },
	{ "echo", "PATH|@NAME|:PORT  (serves until killed)", 1, run_echo },
	{ "receive", "PATH  (prints a message, and what its descriptor is)", 1, run_receive },
	{ "console", "PATH [LINE]  (types the line; prints the terminal)", 1, run_console },
	{ 0 },
};
