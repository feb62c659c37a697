/* The state store: a directory for each container, with its record and a copy of its config. */
#pragma once

#include "cgroup/cgroup.h"
#include "spec/config.h"
#include "spec/state.h"

struct container {
	struct arena *arena;
	const char *directory; /* NULL if the container is not stored */
	int dir_fd;
	struct container_record record;
	struct cgroup *cgroup;
};

#define CONTAINER_NONE       \
	{                    \
		.dir_fd = -1 \
	}

void container_close(struct container *container);
#define auto_container CLEANUP(container_close)

/* An unknown id is -ENOENT. */
int store_open(struct arena *arena, const char *root, const char *id, struct container *container);

/* Waits until no other command is changing the container, and holds it until it is closed. */
int store_lock(struct container *container);

/* The config as it was when the container was created. */
int store_read_config(const struct container *container, struct config *config);

enum container_status container_status(const struct container *container);
