#include "base/mount.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

#define OPTION_VALUE_MAX 255 /* what fsconfig(2) takes */

int mount_clone(int fd, bool recursive, const char *name)
{
	unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH;
	int tree_fd = open_tree(fd, "", flags | (recursive ? AT_RECURSIVE : 0));

	return tree_fd < 0 ? fail_errno("clone the mount of %s", name) : tree_fd;
}

/* Adds the file system's own account of a failure, which errno alone rarely explains. */
static int with_kernel_reason(int result, int context_fd)
{
	char line[256];
	ssize_t length = read(context_fd, line, sizeof(line) - 1);

	if (length <= 2)
		return result;
	line[length] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return fail(result, "%s (%s)", error_message(), line + 2); /* after the severity letter */
}

int mount_begin(const char *type, const char *source)
{
	auto_close int context_fd = fsopen(type, FSOPEN_CLOEXEC);
	if (context_fd < 0)
		return fail_errno("open file system type %s", type);
	if (source)
		TRY(mount_option(context_fd, "source", source));
	return fd_take(&context_fd);
}

/* From Linux 6.8, an overlay takes its layers singly. Those after a "::" hold only data. */
static int add_layers(int context_fd, const char *layers)
{
	auto_arena struct arena arena = { 0 };
	char *path = arena_strdup(&arena, layers), *end = path;
	const char *key = "lowerdir+";

	for (const char *at = layers;; at++) {
		if (*at && *at != ':') {
			at += *at == '\\' && at[1];
			*end++ = *at;
			continue;
		}
		*end = '\0';
		if (end > path)
			TRY(mount_option(context_fd, key, path));
		else
			key = "datadir+";
		if (!*at)
			return 0;
		end = path;
	}
}

int mount_option(int context_fd, const char *key, const char *value)
{
	if (value && strlen(value) > OPTION_VALUE_MAX && text_equal(key, "lowerdir"))
		return add_layers(context_fd, value);
	if (value && strlen(value) > OPTION_VALUE_MAX)
		return fail(E2BIG,
			    "the value of the mount option %s is longer than the limit of %d bytes",
			    key, OPTION_VALUE_MAX);
	if (fsconfig(context_fd, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key, value, 0) <
	    0)
		return with_kernel_reason(fail_errno("set mount option %s", key), context_fd);
	return 0;
}

int mount_finish(int context_fd, unsigned attributes, const char *name)
{
	int mount_fd = -1;

	if (fsconfig(context_fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		mount_fd = fsmount(context_fd, FSMOUNT_CLOEXEC, attributes);
	if (mount_fd < 0)
		return with_kernel_reason(fail_errno("mount %s", name), context_fd);
	return mount_fd;
}

int mount_change(int mount_fd, struct mount_attr change, bool recursive, const char *name)
{
	unsigned flags = AT_EMPTY_PATH | (recursive ? AT_RECURSIVE : 0);

	if (mount_setattr(mount_fd, "", flags, &change, sizeof(change)) < 0)
		return fail_errno("set the mount attributes of %s", name);
	return 0;
}

int mount_restrict(int mount_fd, unsigned attributes, const char *name)
{
	return mount_change(mount_fd, (struct mount_attr){ .attr_set = attributes }, true, name);
}

int mount_attach(int mount_fd, int target_fd, const char *name)
{
	unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;

	if (move_mount(mount_fd, "", target_fd, "", flags) == 0)
		return 0;
	int r = fail_errno("mount on %s", name);
	return r == -ENOSPC ? fail_advise(r, "raise the sysctl fs.mount-max") : r;
}

int mount_bind(int source_fd, int target_fd, unsigned attributes, const char *name)
{
	auto_close int tree_fd = TRY(mount_clone(source_fd, true, name));
	if (attributes)
		TRY(mount_restrict(tree_fd, attributes, name));
	return mount_attach(tree_fd, target_fd, name);
}
