/* A conversation with a systemd manager: the system's, or the calling user's. */
#pragma once

#include "cgroup/properties.h"

struct manager {
	struct arena *arena;
	struct sd_bus *bus;
};

/* Whether the manager that the caller may command is a user's. */
bool manager_is_users(void);
bool manager_is_running(struct arena *arena, bool user);

int manager_open(struct arena *arena, bool user, struct manager *manager);
void manager_close(struct manager *manager);

/* The cgroup below which the manager puts its units. */
int manager_root(struct manager *manager, const char **path);

/* Each returns once systemd has finished. A unit that is running already is -EEXIST. */
int manager_start(struct manager *manager, const char *unit, const property_list *properties);
int manager_update(struct manager *manager, const char *unit, const property_list *properties);

/* Also forgets that the unit failed. An unknown unit is no failure. */
int manager_stop(struct manager *manager, const char *unit);
