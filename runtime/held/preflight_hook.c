/* The part of the preloaded library that runs sandbox/git/preflight.sh before git or `rm -r`. */
#include "held/preflight_hook.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Git's first argument that is neither an option nor an option's value. */
static const char *subcommand_of(char **words)
{
	for (words++; *words && **words == '-'; words++)
		if (words[1] && (strcmp(*words, "-C") == 0 || strcmp(*words, "-c") == 0))
			words++;
	return *words;
}

static bool is_recursive(char **words)
{
	while (*++words)
		if (**words == '-' && strpbrk(*words, "rR"))
			return true;
	return false;
}

static bool is_checked(const char *prefix, const char *command)
{
	char line[512] = { 0 }, word[64];
	int fd = open(PREFLIGHT_PATH, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	ssize_t size = read(fd, line, sizeof(line) - 1);
	close(fd);
	line[strcspn(line, "\n")] = '\0';
	snprintf(word, sizeof(word), " %s%s ", prefix, command);
	return size > 0 && strstr(line, word);
}

static bool is_refused(int count, char **words, const char *program)
{
	const char **script = calloc((size_t)count + 3, sizeof(*script));
	int status = 0;
	pid_t pid;

	if (!script)
		return false;
	script[0] = "sh";
	script[1] = PREFLIGHT_PATH;
	script[2] = program;
	memcpy(script + 3, words + 1, (size_t)(count - 1) * sizeof(*script));
	if (posix_spawn(&pid, PREFLIGHT_SHELL, NULL, NULL, (char **)script, environ) == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	free((void *)script);
	return WIFEXITED(status) && WEXITSTATUS(status) == PREFLIGHT_REFUSED;
}

/* Only glibc gives a constructor the program's arguments, and only glibc has this function. */
__attribute__((weak)) const char *gnu_get_libc_version(void);

__attribute__((constructor)) static void check_first(int count, char **words)
{
	const char *program = program_invocation_short_name;
	const bool is_git = strcmp(program, "git") == 0;
	const int saved = errno;

	if ((!is_git && strcmp(program, "rm") != 0) || !gnu_get_libc_version || count < 2 ||
	    getenv("PADDOCK_PREFLIGHT"))
		return;
	const char *command = is_git ? subcommand_of(words) : is_recursive(words) ? program : NULL;
	if (command && is_checked(is_git ? "git-" : "", command) &&
	    is_refused(count, words, program))
		_exit(EXIT_FAILURE);
	errno = saved;
}
