/* User namespaces: their id maps, and being someone inside one. `proc_fd` is from procfs_open(). */
#pragma once

#include "spec/config.h"

/* Writes the maps of `pid`'s new namespace, through newuidmap(1) where that takes privilege. */
int users_map(int proc_fd, pid_t pid, const id_mapping_list *uids, const id_mapping_list *gids);

/* Moves the caller into a new namespace. The maps can hold only its own ids. */
int users_enter_alone(int proc_fd, const id_mapping_list *uids, const id_mapping_list *gids);

/* A handle on a new namespace with these maps and no process, for an id-mapped mount. */
int users_open_namespace(int proc_fd, const id_mapping_list *uids, const id_mapping_list *gids);

/* Takes ids that the caller's namespace maps, root's if it can, so that it can make files there. */
int users_become_mapped(const struct config *config);

bool users_may_set_groups(int proc_fd);

/* Adds the likely fix to a failure to make namespaces, or to use the capabilities they give. */
int users_explain(const struct config *config, int result);
