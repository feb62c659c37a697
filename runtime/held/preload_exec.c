/*
 * The part of the preloaded library that hands it on. `env -i`, tox and the like start programs
 * without LD_PRELOAD. Such a program gets the library all the same, and does not see the variable.
 * All of this may run after vfork(2), so it uses only the stack.
 */
#include <alloca.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "held/preflight_hook.h"
#include "held/preload.h"
#include "held/preload_next.h"

#define VARIABLE "LD_PRELOAD="
/* The loader takes this for the same path. The library takes it out again. */
#define HIDDEN ":/" HELD_LIBRARY_PATH
/* The arguments of a longer command would not fit on a thread's stack. */
#define WORDS_MAX 4096

static bool is_variable(const char *entry)
{
	return strncmp(entry, VARIABLE, strlen(VARIABLE)) == 0;
}

/* bash has an unsetenv(3) of its own, which cannot be called this early. */
__attribute__((constructor(101))) static void hide_variable(void)
{
	char **entry = environ;

	while (entry && *entry && !is_variable(*entry))
		entry++;
	char *added = entry && *entry ? strstr(*entry, HIDDEN) : NULL;
	if (added && added > *entry + strlen(VARIABLE))
		*added = '\0';
	else if (added)
		while ((entry[0] = entry[1]))
			entry++;
}

static size_t count_of(char *const *list)
{
	size_t count = 0;

	while (list && list[count])
		count++;
	return count;
}

/* Where execvp(3) would find git. Any other program's name is returned as it is. */
static const char *find_git(const char *file, char found[static PATH_MAX])
{
	for (const char *at = strcmp(file, "git") == 0 ? getenv("PATH") : NULL; at && *at;) {
		const int length = (int)strcspn(at, ":");
		if (snprintf(found, PATH_MAX, "%.*s/git", length, at) < PATH_MAX &&
		    access(found, X_OK) == 0)
			return found;
		at += length + (at[length] == ':');
	}
	return file;
}

struct exec_call {
	const char *file;
	char *const *words, *const *env;
	bool searches; /* in PATH */
	bool is_spawn;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int launch_as_is(const struct exec_call *call)
{
	if (call->is_spawn)
		return (call->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
			call->pid, call->file, call->actions, call->attributes, call->words,
			call->env);
	return (call->searches ? NEXT(execvpe) : NEXT(execve))(call->file, call->words, call->env);
}

static int launch_checked(struct exec_call call)
{
	const size_t count = count_of(call.words);

	if (count == 0 || count > WORDS_MAX)
		return launch_as_is(&call);
	const char **wrapped = alloca((count + 1 + PREFLIGHT_EXTRA_WORDS) * sizeof(*wrapped));
	char found[PATH_MAX];
	if (preflight_wrap(call.searches ? find_git(call.file, found) : call.file,
			   (const char *const *)call.words, wrapped)) {
		call.file = PREFLIGHT_SHELL;
		call.words = (char *const *)wrapped;
	}
	return launch_as_is(&call);
}

static int launch(struct exec_call call)
{
	const size_t count = count_of(call.env);
	size_t place = 0;

	while (place < count && !is_variable(call.env[place]))
		place++;
	const char *own = place < count ? call.env[place] : VARIABLE;
	if (strstr(own, HELD_LIBRARY_PATH) || count > WORDS_MAX || strlen(own) > PATH_MAX)
		return launch_checked(call);
	const size_t size = strlen(own) + sizeof(HIDDEN);
	char *entry = alloca(size), **env = alloca((count + 2) * sizeof(*env));
	snprintf(entry, size, "%s" HIDDEN, own);
	for (size_t i = 0; i < count + 2; i++)
		env[i] = i == place ? entry : i < count ? call.env[i] : NULL;
	call.env = env;
	return launch_checked(call);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int execve(const char *path, char *const words[], char *const env[])
{
	return launch((struct exec_call){ .file = path, .words = words, .env = env });
}

int execv(const char *path, char *const words[])
{
	return execve(path, words, environ);
}

int execvpe(const char *file, char *const words[], char *const env[])
{
	return launch(
		(struct exec_call){ .file = file, .words = words, .env = env, .searches = true });
}

int execvp(const char *file, char *const words[])
{
	return execvpe(file, words, environ);
}

#define SPAWN(name, is_searching)                                                             \
	int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,     \
		 const posix_spawnattr_t *attributes, char *const words[], char *const env[]) \
	{                                                                                     \
		return launch((struct exec_call){ .file = file,                               \
						  .words = words,                             \
						  .env = env,                                 \
						  .searches = (is_searching),                 \
						  .is_spawn = true,                           \
						  .pid = pid,                                 \
						  .actions = actions,                         \
						  .attributes = attributes });                \
	}

SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
