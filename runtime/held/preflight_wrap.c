/* This is part of both the preloaded library and the init. It may run after vfork(2). */
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "held/preflight_hook.h"

/* The script spells the path so. */
#define CHECKED_GIT "/./git"

static bool is_static(int fd)
{
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	for (size_t i = 0; i < file.e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(file.e_phoff + i * sizeof(segment))) == sizeof(segment) &&
		    segment.p_type == PT_INTERP)
			return false;
	return true;
}

bool preflight_wrap(const char *path, const char *const *words, const char **wrapped)
{
	const char *slash = strrchr(path, '/');

	if (strcmp(slash ? slash + 1 : path, "git") != 0 || strstr(path, CHECKED_GIT) ||
	    !words[0] || !words[1] || access(PREFLIGHT_PATH, R_OK) < 0)
		return false;
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	const bool is_wrapped = is_static(fd);
	close(fd);
	*wrapped++ = "sh";
	*wrapped++ = PREFLIGHT_PATH;
	*wrapped++ = "--run";
	*wrapped++ = path;
	while ((*wrapped++ = *++words))
		continue;
	return is_wrapped;
}
