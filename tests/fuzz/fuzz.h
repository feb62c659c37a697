/* What the targets share. A broken property is a failed assert(). */
#pragma once

#include <assert.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "spec/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline struct bytes input_of(struct arena *arena, const uint8_t *data, size_t size)
{
	return (struct bytes){ arena_copy(arena, data, size), size };
}

static inline struct json *assert_json(struct arena *arena, struct bytes text)
{
	struct json *root = NULL;

	assert(json_parse(arena, "output", text, JSON_STRICT, &root) == 0);
	return root;
}

static inline void put_file(const char *path, const void *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert(write(fd, data, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
	close(fd);
}

/* Makes `fd` a file with this content. Returns `fd`. */
static inline int replace_stream(int fd, const void *data, size_t size)
{
	int file_fd = file_in_memory(data, size);

	assert(dup2(file_fd, fd) == fd);
	close(file_fd);
	return fd;
}

/* All that has been written to a stdout from replace_stream(). */
static inline struct bytes take_output(struct arena *arena)
{
	struct bytes output = { 0 };

	assert(fflush(stdout) == 0 && lseek(STDOUT_FILENO, 0, SEEK_SET) == 0);
	assert(file_read_fd(arena, STDOUT_FILENO, "stdout", JSON_SIZE_MAX, &output) == 0);
	return output;
}

static inline void remove_home(void)
{
	file_remove_tree(AT_FDCWD, getenv("HOME"));
}

/* The path of `name` in a home directory that lasts for this run, and that has all paddock's. */
static inline const char *in_home(struct arena *arena, const char *name)
{
	static char home[] = "/dev/shm/paddock-fuzz.XXXXXX";
	static bool is_made;

	if (!is_made) {
		is_made = mkdtemp(home);
		assert(is_made && clearenv() == 0 && setenv("HOME", home, 1) == 0);
		setenv("XDG_RUNTIME_DIR", home, 1);
		log_open("/dev/null", false, false);
		atexit(remove_home);
	}
	return arena_printf(arena, "%s/%s", home, name);
}
