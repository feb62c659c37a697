/* Which sockets in the file system a sandbox may connect to: its own, and the granted ones. */
#pragma once

#include <sys/un.h>

#include "base/arena.h"

struct peers {
	int own_fd; /* see peers_note_own() */
	LIST(int) granted;
};

/* Each granted path is a socket or a directory, and counts as what it is now. */
int peers_open(struct arena *arena, const string_list *granted, struct peers *peers);

/* For a socket that the sandbox is about to listen on. Needs CAP_NET_ADMIN to be permitted. */
int peers_note_own(const struct peers *peers, int socket_fd);

/* Succeeds if the file may be connected to. Otherwise fails as connect(2) should. */
int peers_check(struct arena *arena, const struct peers *peers, int file_fd);

/* An address, for this thread, that leads to the file whatever becomes of its name. */
struct sockaddr_un peers_address(int file_fd);
