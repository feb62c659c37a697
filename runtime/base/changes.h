/*
 * Hears of changes to files and directories, without using up the inotify watches that the user's
 * editors need. fanotify does the work, since few programs draw on its limits. Where it cannot, as
 * on a file system without file handles, inotify does, with at most a quarter of the user's
 * watches.
 *
 * Events are named by inotify's bits. fanotify may merge several events on one name into one, so a
 * handler must be ready for a name that has both come and gone.
 */
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>

#include "base/map.h"

/* How an event names a file: the file system's id, and then a struct file_handle. */
struct file_identity {
	fsid_t filesystem;
	unsigned size;
	int type;
	unsigned char bytes[MAX_HANDLE_SZ];
};

/*
 * What one event holds, while it has not been read. Only fanotify tells processes apart, and only
 * for the entries of a directory. Our own process is then left out.
 */
enum merging {
	MERGING_ANY,
	MERGING_BY_FILE, /* all that one process has done to one file under one name */
	MERGING_BY_NAME, /* all that one process has done under one name */
};

struct changes {
	int fanotify_fd, inotify_fd; /* -1 until needed */
	size_t inotify_count, inotify_limit;
	int last_mark, last_watch;
	struct map marks;     /* fanotify's, by file handle */
	enum merging merging; /* set before the first watch */
	/* Of the event that is being handled; 0 where the kernel does not say. */
	pid_t process;
	const struct file_identity *file;
};

#define CHANGES_NONE ((struct changes){ .fanotify_fd = -1, .inotify_fd = -1 })

/* The entries for poll(2), of which one is readable when changes_take() has something. */
#define CHANGES_EVENTS(changes)               \
	{ (changes)->fanotify_fd, POLLIN },   \
	{                                     \
		(changes)->inotify_fd, POLLIN \
	}

/*
 * Adds `events` to those that are heard of the directory behind `fd`. Returns the number of its
 * watch, which is the same for each descriptor of one directory, or 0 if no watch can be had.
 */
int changes_watch_directory(struct changes *changes, int fd, uint32_t events);

/*
 * The same for a directory or a regular file, by its path. IN_ATTRIB tells of a file's new links.
 */
int changes_watch_path(struct changes *changes, const char *path, uint32_t events);

/* The file that is now at `path`. It is zeroed if there is none, and then no event is of it. */
struct file_identity changes_identify(const char *path);

/* For a handler of events by file: whether the current one is of this file. */
bool changes_is_of(const struct changes *changes, const struct file_identity *file);

/*
 * `name` is that of a directory's entry, or NULL for an event of the watched file itself.
 * IN_IGNORED says that this has gone, and IN_Q_OVERFLOW that events were lost.
 */
typedef int change_handler(void *context, int watch, uint32_t events, const char *name);

/*
 * Takes the events that are queued by now: a busy host could go on for ever. A failure loses none.
 */
int changes_take(struct changes *changes, change_handler *handle, void *context);

void changes_close(struct changes *changes);
