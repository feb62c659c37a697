#include "base/libmount.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/thread.h"

#define SYMBOL(name) LIBRARY_SYMBOL(struct libmount, name)

static const struct library_symbol symbols[] = {

	SYMBOL(mnt_optstr_next_option), SYMBOL(mnt_new_table),
	SYMBOL(mnt_unref_table),	SYMBOL(mnt_table_parse_stream),
	SYMBOL(mnt_table_next_fs),	SYMBOL(mnt_new_iter),
	SYMBOL(mnt_free_iter),		SYMBOL(mnt_fs_get_id),
	SYMBOL(mnt_fs_get_parent_id),	SYMBOL(mnt_fs_get_devno),
	SYMBOL(mnt_fs_get_root),	SYMBOL(mnt_fs_get_target),
	SYMBOL(mnt_fs_get_fstype),	SYMBOL(mnt_fs_get_vfs_options),
	SYMBOL(mnt_fs_get_fs_options),	{ 0 },
};

struct libmount libmount;
static struct thread loader;
static bool is_loaded;

static int load(UNUSED void *context)
{
	TRY(library_load("libmount.so.1", symbols, &libmount));
	is_loaded = true;
	return 0;
}

void libmount_load_ahead(void)
{
	(void)thread_begin(&loader, load, NULL); /* without a thread, libmount_load() does it */
}

int libmount_load(void)
{
	TRY(thread_join(&loader));
	return is_loaded ? 0 : load(NULL);
}

static const char *copy(struct arena *arena, const char *text)
{
	return arena_strdup(arena, text ? text : "");
}

static struct mount_row row_of(struct arena *arena, struct libmnt_fs *fs)
{
	const char *flags = libmount.mnt_fs_get_vfs_options(fs);

	return (struct mount_row){
		.id = libmount.mnt_fs_get_id(fs),
		.parent_id = libmount.mnt_fs_get_parent_id(fs),
		.device = libmount.mnt_fs_get_devno(fs),
		.root = copy(arena, libmount.mnt_fs_get_root(fs)),
		.target = copy(arena, libmount.mnt_fs_get_target(fs)),
		.type = copy(arena, libmount.mnt_fs_get_fstype(fs)),
		.options = copy(arena, libmount.mnt_fs_get_fs_options(fs)),
		.read_only = flags && text_after(flags, "ro"),
	};
}

int mount_table_read(struct arena *arena, int proc_fd, mount_table *table)
{
	TRY(libmount_load());
	int fd = openat(proc_fd, proc_fd == AT_FDCWD ? "/proc/self/mountinfo" : "self/mountinfo",
			O_RDONLY | O_CLOEXEC);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (!stream) {
		fd_close(&fd);
		return fail_errno("open /proc/self/mountinfo");
	}
	struct libmnt_table *parsed = libmount.mnt_new_table();
	struct libmnt_iter *cursor = libmount.mnt_new_iter(MNT_ITER_FORWARD);
	int r = parsed && cursor ? libmount.mnt_table_parse_stream(parsed, stream, "mountinfo")
				 : -ENOMEM;

	for (struct libmnt_fs *fs; r == 0 && libmount.mnt_table_next_fs(parsed, cursor, &fs) == 0;)
		list_push(arena, table, row_of(arena, fs));
	libmount.mnt_free_iter(cursor);
	libmount.mnt_unref_table(parsed);
	fclose(stream);
	return r < 0 ? fail_code(r, "read /proc/self/mountinfo") : 0;
}
