/*
 * From a node to the real file. Each request resolves the path afresh, from the view's root and
 * through no link, so the file that it reaches is the one that the rules judged by that path.
 */
#pragma once

#include "deny/view/server.h"

/* Call it for each view's real directory, before anything there is examined. */
void host_note_root(int fd);

/* Describes `name` in `fd`, or `fd` itself if `name` is "". */
int host_examine(int fd, const char *name, struct statx *status);

/* Opens `path` below `fd`, however long it is, with open(2)'s flags. */
int host_resolve(int fd, const char *path, int flags);

/*
 * Opens the node by one of its names. -ESTALE says that they lead elsewhere now, and makes the
 * kernel look the path up again. A file with no name left is reached through a handle.
 */
int host_open(struct server *server, struct node *node, int flags, struct statx *status);

/* Opens a directory with O_PATH, to act on a name in it. */
int host_enter(struct server *server, struct node *directory);

/* Some descriptor of the node, for its attributes. A file that is open never goes stale. */
int host_reach(struct server *server, struct node *node, struct statx *status);
