#include "deny/watch/open_in_tree.h"

#include <linux/openat2.h>

#include "base/rooted.h"

int open_on_host(const struct deny_plan *plan, const char *path, int flags)
{
	auto_arena struct arena arena = { 0 };
	const char *host_path = deny_host_path(&arena, plan, path);

	int fd = host_path ? rooted_openat2(AT_FDCWD, host_path, flags, RESOLVE_NO_SYMLINKS) : -1;
	return fd < 0 ? fail_code(host_path ? errno : ENOENT, "open %s", path) : fd;
}

int open_in_tree(const struct deny_tree *tree, const char *path, int flags)
{
	return tree->root_fd == TREE_ON_HOST ? open_on_host(tree->plan, path, flags)
					     : rooted_open_literal(tree->root_fd, path + 1, flags);
}
