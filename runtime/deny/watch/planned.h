/*
 * The paths that have had a mount, and who has put another file at one of them.
 *
 * Only the host can take a mount off, so the first change to such a name is the host's. From then
 * until the next mount, the name is as free to the container. fanotify names no process to an
 * ordinary user, but it merges the unread events of one process on one name. So the events are left
 * unread until a verdict is needed, and the new file is the host's if there is just one.
 *
 * For example, vim renames .mcp.json away, creates it and writes it: one event. If the user removes
 * it and a command then makes it, there are two, however soon the second comes.
 */
#pragma once

#include "deny/masks/cover.h"
#include "deny/watch/listening.h"

/* The kernel stamps files by a clock that ticks, at least this often. */
#define TICK_NS (20 * NS_PER_MS)

struct planned_paths {
	const struct deny_tree *tree;
	struct arena arena;
	struct map paths;
	struct map inodes; /* of the same, where there are no mounts to tell them by */
	struct listening writers;
};

/* A path as the container sees it. */
struct seen_path {
	const char *path;
	struct statx status;
	bool is_mount, is_read_only;
};

void planned_prepare(struct planned_paths *planned, const struct deny_tree *tree);

/* Begins to listen for those who replace the protected ones. */
void planned_listen(struct planned_paths *planned);

/* Reads the events so far, between two commands, so that the kernel's queue does not fill. */
void planned_catch_up(struct planned_paths *planned);

void planned_close(struct planned_paths *planned);

/* For a path that is about to get its first mount. */
void planned_add(struct planned_paths *planned, const char *path);

bool planned_has(const struct planned_paths *planned, const char *path);

int planned_sight(const struct planned_paths *planned, const char *path, struct seen_path *seen);

/* 0 if the file system does not keep it. */
int64_t seen_path_birth_ns(const struct seen_path *seen);

/* Notes that a name has been removed or renamed away. */
void planned_note_absence(struct planned_paths *planned, const char *path, bool with_entries);

/* Whether a file is being written where one was removed. To judge it now would part its events. */
bool planned_is_unfinished(const struct planned_paths *planned, const struct seen_path *seen);

/* Whether the host has replaced the path, or a directory above it. If not, the file is new. */
bool planned_is_hosts(struct planned_paths *planned, const char *path, bool is_directory);

/* Once `path` has its mount again. Returns whether a second process has reached it before that. */
bool planned_renew(struct planned_paths *planned, const char *path);
