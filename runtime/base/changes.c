#include "base/changes.h"

#include <stdio.h>
#include <sys/fanotify.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"

#define INOTIFY_SHARE 4

_Static_assert(FAN_CREATE == IN_CREATE && FAN_DELETE == IN_DELETE && FAN_MOVED_TO == IN_MOVED_TO &&
		       FAN_MOVED_FROM == IN_MOVED_FROM && FAN_ONDIR == IN_ISDIR &&
		       FAN_CLOSE_WRITE == IN_CLOSE_WRITE && FAN_ATTRIB == IN_ATTRIB &&
		       FAN_DELETE_SELF == IN_DELETE_SELF && FAN_OPEN == IN_OPEN &&
		       FAN_MOVE_SELF == IN_MOVE_SELF && FAN_MODIFY == IN_MODIFY,
	       "the two interfaces number their events alike");

/* A mark's number is negative, so that it is never that of an inotify watch. */
struct mark {
	int number;
	char identity[];
};

static size_t size_of(const struct file_identity *identity)
{
	return offsetof(struct file_identity, bytes) + identity->size;
}

/* The file is `path`, or with "." the directory behind `fd`. */
static bool identify(int fd, const char *path, struct file_identity *identity)
{
	struct statfs filesystem;

	*identity = (struct file_identity){ .size = MAX_HANDLE_SZ };
	if (name_to_handle_at(fd, path, (struct file_handle *)&identity->size, &(int){ 0 }, 0) <
		    0 ||
	    (fd == AT_FDCWD ? statfs(path, &filesystem) : fstatfs(fd, &filesystem)) < 0)
		return false;
	identity->filesystem = filesystem.f_fsid;
	return true;
}

struct file_identity changes_identify(const char *path)
{
	struct file_identity identity;

	return identify(AT_FDCWD, path, &identity) ? identity : (struct file_identity){ 0 };
}

bool changes_is_of(const struct changes *changes, const struct file_identity *file)
{
	return changes->file &&
	       memcmp(changes->file, file, offsetof(struct file_identity, bytes)) == 0 &&
	       memcmp(changes->file->bytes, file->bytes, file->size) == 0;
}

static int add_mark(struct changes *changes, int fd, const char *path, uint32_t events)
{
	unsigned reports = FAN_REPORT_DFID_NAME;
	struct file_identity identity;

	if (changes->merging == MERGING_BY_FILE)
		reports |= FAN_REPORT_FID | FAN_REPORT_TARGET_FID;
	if (changes->merging != MERGING_ANY) {
		events |= FAN_EVENT_ON_CHILD;
	} else {
		reports |= FAN_REPORT_FID;
		events |= FAN_DELETE_SELF | (events & IN_CREATE ? FAN_ONDIR : 0) |
			  (events & IN_CLOSE_WRITE ? FAN_EVENT_ON_CHILD : 0);
	}
	if (changes->fanotify_fd < 0)
		changes->fanotify_fd =
			fanotify_init(reports | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY);
	if (!identify(fd, path, &identity) ||
	    fanotify_mark(changes->fanotify_fd, FAN_MARK_ADD | FAN_MARK_DONT_FOLLOW, events, fd,
			  path) < 0)
		return 0;
	struct mark *mark = map_get(&changes->marks, &identity, size_of(&identity));
	if (mark)
		return mark->number;
	mark = malloc(sizeof(*mark) + size_of(&identity));
	if (!mark)
		abort();
	mark->number = changes->last_mark = changes->last_mark % -INT_MAX - 1;
	memcpy(mark->identity, &identity, size_of(&identity));
	map_put(&changes->marks, mark->identity, size_of(&identity), mark);
	return mark->number;
}

static size_t read_inotify_limit(void)
{
	auto_arena struct arena arena = { 0 };
	struct bytes text;

	return file_read(&arena, AT_FDCWD, "/proc/sys/fs/inotify/max_user_watches", 32, &text) < 0
		       ? 0
		       : strtoul(text.data, NULL, 10) / INOTIFY_SHARE;
}

/* The kernel numbers new watches upwards, so one that is past the share can be told and undone. */
static int add_watch(struct changes *changes, const char *path, uint32_t events)
{
	if (changes->inotify_fd < 0) {
		changes->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		changes->inotify_limit = changes->inotify_fd < 0 ? 0 : read_inotify_limit();
	}
	int watch = inotify_add_watch(changes->inotify_fd, path, events | IN_MASK_ADD);
	if (watch <= changes->last_watch)
		return watch < 0 ? 0 : watch;
	changes->last_watch = watch;
	if (++changes->inotify_count <= changes->inotify_limit)
		return watch;
	inotify_rm_watch(changes->inotify_fd, watch); /* its IN_IGNORED counts it off again */
	return 0;
}

int changes_watch_directory(struct changes *changes, int fd, uint32_t events)
{
	int number = add_mark(changes, fd, ".", events);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return number || changes->merging != MERGING_ANY ? number
							 : add_watch(changes, path, events);
}

int changes_watch_path(struct changes *changes, const char *path, uint32_t events)
{
	return add_mark(changes, AT_FDCWD, path, events)
		       ?: add_watch(changes, path, events | IN_DONT_FOLLOW);
}

struct event_reader {
	struct changes *changes;
	change_handler *handle;
	void *context;
	int result;
};

static void pass_on(struct event_reader *reader, int watch, uint32_t events, const char *name)
{
	reader->result =
		last_failure(reader->result, reader->handle(reader->context, watch, events, name));
}

/* Returns the least that FIONREAD has counted for the event, which varies with the kernel. */
typedef size_t event_taker(struct event_reader *reader, const char **next);

static size_t take_inotify_event(struct event_reader *reader, const char **next)
{
	const struct inotify_event *event = (const void *)*next;

	*next += sizeof(*event) + event->len;
	reader->changes->inotify_count -= (event->mask & IN_IGNORED) != 0;
	pass_on(reader, event->wd, event->mask, event->len ? event->name : NULL);
	return sizeof(*event) + event->len;
}

/* Returns whether the record names a marked file. A name follows a directory's handle. */
static bool take_record(struct event_reader *reader,
			const struct fanotify_event_info_header *record, uint32_t events)
{
	const struct file_identity *identity = (const void *)(record + 1);
	struct map *marks = &reader->changes->marks;
	struct mark *mark = map_get(marks, identity, size_of(identity));
	const char *name = (const char *)identity + size_of(identity);

	if (!mark)
		return false;
	if (record->info_type == FAN_EVENT_INFO_TYPE_DFID_NAME && strcmp(name, ".") != 0) {
		pass_on(reader, mark->number, events, name);
	} else if (events & FAN_DELETE_SELF) {
		pass_on(reader, mark->number, events | IN_IGNORED, NULL);
		map_remove(marks, identity, size_of(identity));
		free(mark);
	} else {
		pass_on(reader, mark->number, events, NULL);
	}
	return true;
}

static const struct file_identity *file_of(const char *records, const char *end)
{
	for (const struct fanotify_event_info_header *record; records < end;
	     records += record->len) {
		record = (const void *)records;
		if (record->info_type == FAN_EVENT_INFO_TYPE_FID)
			return (const void *)(record + 1);
	}
	return NULL;
}

static size_t take_fanotify_event(struct event_reader *reader, const char **next)
{
	struct fanotify_event_metadata event;
	bool is_known = false;

	memcpy(&event, *next, sizeof(event)); /* it is aligned only to 4 bytes */
	reader->changes->process = event.pid;
	if (reader->changes->merging != MERGING_ANY && event.pid == getpid()) {
		*next += event.event_len;
		return FAN_EVENT_METADATA_LEN;
	}
	reader->changes->file = file_of(*next + event.metadata_len, *next + event.event_len);
	for (const char *at = *next + event.metadata_len; at < *next + event.event_len;) {
		const struct fanotify_event_info_header *record = (const void *)at;
		is_known |= take_record(reader, record, (uint32_t)event.mask);
		at += record->len;
	}
	*next += event.event_len;
	if (!is_known) /* the queue has overflowed, or as good as that */
		pass_on(reader, 0, IN_Q_OVERFLOW, NULL);
	return FAN_EVENT_METADATA_LEN;
}

static int drain(struct event_reader *reader, int fd, event_taker *take)
{
	char buffer[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
	int pending = 0;

	if (fd >= 0)
		ioctl(fd, FIONREAD, &pending);
	while (pending > 0) {
		ssize_t size = read(fd, buffer, sizeof(buffer));
		if (size < 0 && errno == EAGAIN)
			break;
		if (size <= 0)
			return fail_errno("read the events of changed files");
		for (const char *next = buffer; next < buffer + size;)
			pending -= (int)take(reader, &next);
	}
	return 0;
}

int changes_take(struct changes *changes, change_handler *handle, void *context)
{
	struct event_reader reader = { .changes = changes, .handle = handle, .context = context };

	TRY(drain(&reader, changes->fanotify_fd, take_fanotify_event));
	TRY(drain(&reader, changes->inotify_fd, take_inotify_event));
	return reader.result;
}

void changes_close(struct changes *changes)
{
	size_t position = 0;

	for (struct mark *mark; (mark = map_next(&changes->marks, &position));)
		free(mark);
	map_release(&changes->marks);
	fd_close(&changes->fanotify_fd);
	fd_close(&changes->inotify_fd);
	*changes = CHANGES_NONE;
}
