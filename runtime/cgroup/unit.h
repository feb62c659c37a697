/* The systemd driver: a container is a transient scope, whose cgroup systemd delegates. */
#pragma once

#include "cgroup/group.h"

/* Names the slice and the unit, from a cgroupsPath of the form SLICE:PREFIX:NAME. */
int unit_plan(struct cgroup *cgroup, const char *name);

/* Starts the scope around `pid`, and records its directories, which it has found unused. */
int unit_start(struct cgroup *cgroup, pid_t pid);

int unit_update(const struct cgroup *cgroup, const setting_list *settings);
int unit_stop(const struct cgroup *cgroup);

/*
 * A user can move a process only within their manager's tree, and a login session lies outside it.
 * Moves the caller into that tree, so that its children can enter the container.
 */
int unit_approach(const struct cgroup *cgroup);

/* The path of a slice below its manager: "a-b.slice" lies in "a.slice". */
int unit_expand_slice(struct arena *arena, const char *slice, const char **path);
