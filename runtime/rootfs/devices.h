/* A container's /dev. The image's own is hostile: nothing in it is trusted by name. */
#pragma once

#include "rootfs/rootfs.h"

/* The config's devices, then the default ones and their links. */
int devices_make(const struct rootfs *rootfs);

struct terminal {
	int master_fd, peer_fd;
};

/* A new pty of the devpts below `root_fd`. The descriptors are the caller's, even on failure. */
int terminal_open(int root_fd, struct terminal *terminal);

/* Shows the pty as /dev/console. */
int terminal_bind_console(int root_fd, const struct terminal *terminal);
