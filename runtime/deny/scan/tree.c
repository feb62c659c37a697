#include "deny/scan/tree.h"

#include <string.h>

/* Writes backwards from `end`, up to the root or to where `source` is mounted. */
static char *prepend_names(const struct deny_directory *directory, const struct deny_source *source,
			   char *end)
{
	for (; directory->parent && (!source || directory->parent->source == source);
	     directory = directory->parent) {
		size_t length = strlen(directory->name);
		end = memcpy(end - length, directory->name, length);
		*--end = '/';
	}
	return end;
}

const char *deny_directory_path(const struct deny_directory *directory,
				char buffer[static PATH_MAX])
{
	buffer[PATH_MAX - 1] = '\0';
	return directory->parent ? prepend_names(directory, NULL, buffer + PATH_MAX - 1) : "/";
}

const char *deny_directory_host_path(const struct deny_directory *directory,
				     char buffer[static PATH_MAX])
{
	const char *top = directory->source->host_path;

	buffer[PATH_MAX - 1] = '\0';
	char *rest = prepend_names(directory, directory->source, buffer + PATH_MAX - 1);
	if (!*rest)
		return top;
	size_t length = top[1] ? strlen(top) : 0;
	/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): `rest` ends it */
	return memcpy(rest - length, top, length);
}

const char *directory_path(struct arena *arena, const struct directory *directory, const char *name)
{
	char buffer[PATH_MAX];
	const char *path = deny_directory_path(&directory->seen, buffer);

	if (!name)
		return arena_strdup(arena, path);
	return arena_printf(arena, "%s/%s", directory->seen.parent ? path : "", name);
}

struct ruling directory_ruling(const struct directory *directory)
{
	struct name name = name_of(directory->seen.name, 0);

	if (directory->state == DIRECTORY_GONE)
		return (struct ruling){ 0 };
	if (directory->state != DIRECTORY_FILE)
		return directory->scope->own;
	name = name_of(name.text, strlen(name.text));
	return scope_judge(directory_parent(directory)->scope, &name, ACCESS_DENIED, NULL);
}

struct directory *directory_find(struct directory *root, const char *path)
{
	for (struct name name; root && name_next(&path, &name);) {
		struct directory *found = NULL;
		directory_each(child, root)
			if (!strncmp(child->seen.name, name.text, name.length) &&
			    !child->seen.name[name.length])
				found = child;
		root = found;
	}
	return root;
}
