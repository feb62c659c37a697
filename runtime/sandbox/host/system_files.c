#include "sandbox/host/system_files.h"

#include <glob.h>
#include <pwd.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/accounts.h"
#include "base/fd.h"
#include "base/inputs.h"
#include "base/path.h"
#include "base/text.h"
#include "tree/location.h"

#define SSH_DIRECTORY "/etc/ssh"
#define FILE_SIZE_MAX ((size_t)16 << 20)

static void add_includes(struct arena *arena, struct bytes text, supplied_file_list *files);

static void add_included_file(struct arena *arena, const char *named, supplied_file_list *files)
{
	struct supplied_file copy = { location_find(arena, named).path };
	struct stat status;

	list_each(file, files)
		if (text_equal(file->path, copy.path))
			return;
	auto_close int fd = location_open(copy.path, &status);
	if (fd < 0 || status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) ||
	    file_read_fd(arena, fd, copy.path, FILE_SIZE_MAX, &copy.content) < 0)
		return;
	list_push(arena, files, copy);
	add_includes(arena, copy.content, files);
}

static void add_matches(struct arena *arena, const char *pattern, supplied_file_list *files)
{
	glob_t found;

	if (glob(path_from(arena, SSH_DIRECTORY, pattern), 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			add_included_file(arena, found.gl_pathv[i], files);
	globfree(&found);
}

static void add_includes(struct arena *arena, struct bytes text, supplied_file_list *files)
{
	const string_list lines = text_split(arena, text.data, "\r\n");

	list_each(line, &lines) {
		if (strncasecmp(*line + strspn(*line, " \t"), "include", strlen("include")) != 0)
			continue;
		const string_list words = text_split(arena, *line, " \t=\"");
		for (size_t i = 1; i < words.count && *words.items[i] != '#'; i++)
			add_matches(arena, words.items[i], files);
	}
}

void system_files_add_ssh(struct arena *arena, const struct config *config,
			  supplied_file_list *files)
{
	struct bytes text;

	input_note(INPUT_CONTENT, SSH_DIRECTORY "/ssh_config");
	input_note(INPUT_CONTENT, SSH_DIRECTORY "/ssh_config.d");
	if (config->platform.uid_mappings.count &&
	    file_read(arena, AT_FDCWD, SSH_DIRECTORY "/ssh_config", FILE_SIZE_MAX, &text) == 0)
		add_includes(arena, text, files);
}

struct bytes system_files_read_passwd(struct arena *arena)
{
	struct bytes text = { arena_strdup(arena, ""), 0 };

	input_note(INPUT_CONTENT, "/etc/passwd");
	(void)file_read(arena, AT_FDCWD, "/etc/passwd", FILE_SIZE_MAX, &text);
	return text;
}

const char *system_files_find_home(struct arena *arena, struct bytes passwd, uid_t uid)
{
	const char *home = account_home(arena, passwd, NULL, uid);

	return home && *home == '/' ? path_clean(arena, home) : NULL;
}

void system_files_add_account(struct arena *arena, struct bytes passwd, const struct config *config,
			      supplied_file_list *files)
{
	uint32_t uid = config->process->user.uid;

	if (!passwd.size || system_files_find_home(arena, passwd, uid))
		return;
	const struct passwd *account = getpwuid(uid);
	if (!account)
		return;
	char *all = arena_printf(arena, "%s:x:%u:%u:%s:%s:%s\n%s", account->pw_name, uid,
				 account->pw_gid, account->pw_gecos, account->pw_dir,
				 account->pw_shell, passwd.data);
	list_push(arena, files, { "/etc/passwd", { all, strlen(all) } });
}
