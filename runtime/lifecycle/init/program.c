#include "lifecycle/init/program.h"

#include <linux/openat2.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/accounts.h"
#include "base/channel.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/rooted.h"
#include "held/preflight_hook.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define PASSWD_BYTES_MAX ((size_t)64 << 20)

int program_enter_directory(const struct process_spec *process, int root_fd)
{
	auto_close int fd =
		rooted_openat2(root_fd, process->cwd, O_PATH | O_DIRECTORY, RESOLVE_IN_ROOT);

	if (fd < 0 || fchdir(fd) < 0)
		return fail_errno("chdir to cwd (\"%s\") set in config.json failed", process->cwd);
	return 0;
}

/* The image's file is hostile: it may be a FIFO, a device, or endless. */
static const char *home_of(struct arena *arena, uid_t uid)
{
	auto_close int fd = open("/etc/passwd", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	struct bytes text;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read_fd(arena, fd, "/etc/passwd", PASSWD_BYTES_MAX, &text) < 0)
		return "/";
	const char *home = account_home(arena, text, NULL, uid);
	return home && *home ? home : "/";
}

static int compare_names(const void *a, const void *b)
{
	const unsigned char *left = a, *right = b;

	while (*left == *right && *left && *left != '=')
		left++, right++;
	return *left - *right;
}

static void keep_entry(UNUSED void *entry)
{
}

/* Of a repeated variable the last counts, though getenv(3) would find the first. */
static string_list without_repeats(struct arena *arena, const string_list *env)
{
	bool *counts = arena_array(arena, env->count, sizeof(bool));
	string_list unique = { 0 };
	void *seen = NULL;

	for (size_t i = env->count; i-- > 0;) {
		counts[i] = !tfind(env->items[i], &seen, compare_names);
		tsearch(env->items[i], &seen, compare_names);
	}
	tdestroy(seen, keep_entry);
	for (size_t i = 0; i < env->count; i++)
		if (counts[i])
			list_push(arena, &unique, env->items[i]);
	return unique;
}

static int check_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return fail_errno("stat %s", path);
	if (S_ISDIR(status.st_mode))
		return fail(EACCES, "is a directory: permission denied");
	if (faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0)
		return fail(EACCES, "permission denied");
	return 0;
}

static int search_path(struct arena *arena, const char *name, const char *directories,
		       const char **found)
{
	bool refused = false;

	for (char *rest = arena_strdup(arena, directories); rest;) {
		const char *directory = strsep(&rest, ":");
		struct stat status;
		*found = path_from(arena, *directory ? directory : ".", name);
		if (stat(*found, &status) < 0 || S_ISDIR(status.st_mode))
			continue;
		if (faccessat(AT_FDCWD, *found, X_OK, AT_EACCESS) == 0)
			return 0;
		refused = true;
	}
	return refused ? fail(EACCES, "permission denied")
		       : fail(ENOENT, "executable file not found in $PATH");
}

static void wrap_static_git(struct arena *arena, struct found_program *program)
{
	const char **wrapped = arena_array(arena, program->args.count + 1 + PREFLIGHT_EXTRA_WORDS,
					   sizeof(*wrapped));

	if (!preflight_wrap(program->path, program->args.items, wrapped))
		return;
	program->path = PREFLIGHT_SHELL;
	for (program->args = (string_list){ 0 }; *wrapped; wrapped++)
		list_push(arena, &program->args, *wrapped);
}

int program_find(struct arena *arena, const struct process_spec *process,
		 struct found_program *program)
{
	const char *name = process->args.items[0];

	*program = (struct found_program){ .path = name,
					   .args = process->args,
					   .env = without_repeats(arena, &process->env) };
	const char *home = env_lookup(&program->env, "HOME");
	if (!home || !*home)
		env_set(arena, &program->env, "HOME", home_of(arena, process->user.uid));

	const char *directories = env_lookup(&program->env, "PATH");
	int r = strchr(name, '/')
			? check_executable(name)
			: search_path(arena, name, directories ? directories : DEFAULT_PATH,
				      &program->path);
	if (r < 0)
		return fail_within(r, "exec: \"%s\"", name);
	wrap_static_git(arena, program);
	return 0;
}

int program_failure_status(int error)
{
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int program_blame(int channel_fd, int result)
{
	int status = program_failure_status(-result);

	TRY(channel_send(channel_fd, MESSAGE_BAD_PROGRAM, &status, sizeof(status), NULL));
	return result;
}
