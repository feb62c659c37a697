/*
 * Whose files they are. The kernel checks a caller's permission against the attributes that we
 * report; the thread then acts with the caller's ids, and with just the capabilities that stand in
 * for the groups and powers that it cannot know. In a user namespace those reach only the
 * container's own files, so the host's kernel checks the rest as it would without a view.
 */
#pragma once

#include "deny/view/server.h"

/* Gives the calling thread credentials, a umask and a working directory of its own. */
int caller_prepare(struct server *server);

/* Takes on the ids of whoever made the request. */
struct server *caller_assume(fuse_req_t request);

void caller_become(struct server *server, uid_t uid, gid_t gid);

/* The attributes as the container is to see them. */
struct stat caller_present(const struct server *server, const struct node *node,
			   const struct statx *status);
gid_t caller_group_of(const struct server *server, const struct statx *status);

/* A path, for the calls that take no descriptor, of exactly the file behind `fd`. */
#define DESCRIPTOR_PATH(fd) descriptor_path((char[12]){ 0 }, fd)
const char *descriptor_path(char buffer[static 12], int fd);
