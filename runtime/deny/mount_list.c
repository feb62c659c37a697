#include "deny/mount_list.h"

#include "base/path.h"
#include "deny/batch.h"

struct maker {
	struct arena *arena;
	struct deny_plan *plan;
	char path[PATH_MAX + NAME_MAX + 2]; /* of the directory in hand; empty for the root */
};

/* A view or an overlay while its subtree is gathered. */
struct group {
	struct deny_mount mount;
	struct deny_match *matches;
	LIST(struct directory *) mounts_below;
};

static const char *own_path(struct maker *maker, const struct directory *directory)
{
	return directory->path_length
		       ? arena_copy(maker->arena, maker->path, directory->path_length)
		       : "/";
}

static void write_name(struct maker *maker, const struct directory *directory)
{
	const struct directory *parent = directory_parent(directory);

	if (parent) {
		maker->path[parent->path_length] = '/';
		strcpy(maker->path + parent->path_length + 1, directory->seen.name);
	}
}

static void enter(struct maker *maker, const struct directory *directory)
{
	write_name(maker, directory);
	if (directory->state == DIRECTORY_READ)
		list_push(maker->arena, &maker->plan->directories, &directory->seen);
}

static struct deny_match match_of_file(struct maker *maker, const struct directory *directory,
				       const struct match *match)
{
	char *name = maker->path + directory->path_length;

	*name++ = '/';
	size_t length = (size_t)(stpcpy(name, match->name) - maker->path);
	return (struct deny_match){ arena_copy(maker->arena, maker->path, length), false,
				    match->is_link, ruling_verdict(match->ruling) };
}

static struct deny_match match_of_directory(struct maker *maker, const struct directory *directory)
{
	return (struct deny_match){ own_path(maker, directory), directory->state != DIRECTORY_FILE,
				    false, ruling_verdict(directory_ruling(directory)) };
}

static const char *host_path_of(struct maker *maker, const struct directory *directory,
				const char *path)
{
	const struct deny_source *source = directory->seen.source;

	if (source->is_copy || directory->state == DIRECTORY_VIRTUAL)
		return NULL;
	return layout_host_path_in(maker->arena, source, path);
}

static void add_single(struct maker *maker, const struct directory *directory,
		       enum deny_mechanism mechanism, struct deny_match match)
{
	struct deny_match *kept = arena_new(maker->arena, struct deny_match);

	*kept = match;
	list_push(maker->arena, &maker->plan->mounts,
		  { mechanism, match.path, host_path_of(maker, directory, match.path), kept, 1 });
}

static size_t count_matches(const struct directory *directory)
{
	size_t count = directory->match_count + batch_directory_needs_mount(directory);

	directory_each(child, directory)
		if (!directory_is_mount(child))
			count += count_matches(child);
	return count;
}

static void gather(struct maker *maker, struct group *group, struct directory *directory)
{
	directory->seen.in_view = group->mount.mechanism == DENY_VIEW;
	directory->seen.in_overlay = group->mount.mechanism == DENY_OVERLAY;
	group->mount.ordinary_files += directory->other_files;
	for (uint32_t i = 0; i < directory->match_count; i++)
		if (batch_match_needs_mount(directory, &directory->matches[i]))
			group->matches[group->mount.match_count++] =
				match_of_file(maker, directory, &directory->matches[i]);
	/* Before any match further down, so that a directory's matches are together. */
	directory_each(child, directory) {
		if (directory_is_mount(child) || !batch_directory_needs_mount(child))
			continue;
		write_name(maker, child);
		group->matches[group->mount.match_count++] = match_of_directory(maker, child);
	}
	directory_each(child, directory) {
		if (directory_is_mount(child)) {
			list_push(maker->arena, &group->mounts_below, child);
			continue;
		}
		enter(maker, child);
		gather(maker, group, child);
	}
}

/* From the layout, as the walk may not have come across them all. */
static void list_carried(struct maker *maker, const struct site *site, string_list *carried)
{
	name_tree_each(const struct site, child, site) {
		if (child->source)
			list_push(maker->arena, carried, child->source->path);
		else if (child->mounts_below)
			list_carried(maker, child, carried);
	}
}

static void add_subtree(struct maker *maker, struct directory *directory);

static void add_group(struct maker *maker, struct directory *directory)
{
	const char *path = own_path(maker, directory);
	struct group group = {
		.mount = { directory->mechanism, path, host_path_of(maker, directory, path),
			   .read_only = batch_is_read_only(directory) },
		.matches =
			arena_array(maker->arena, count_matches(directory), sizeof(*group.matches)),
	};

	group.mount.matches = group.matches;
	if (directory->mechanism == DENY_VIEW && batch_directory_needs_mount(directory))
		group.matches[group.mount.match_count++] = match_of_directory(maker, directory);
	gather(maker, &group, directory);
	if (directory->site)
		list_carried(maker, directory->site, &group.mount.carried);
	list_push(maker->arena, &maker->plan->mounts, group.mount);
	list_each(below, &group.mounts_below) {
		char buffer[PATH_MAX];
		strcpy(maker->path, deny_directory_path((*below)->seen.parent, buffer));
		add_subtree(maker, *below);
	}
}

static void add_subtree(struct maker *maker, struct directory *directory)
{
	enter(maker, directory);
	if (directory->is_grouped) {
		add_group(maker, directory);
		return;
	}
	if (batch_directory_needs_mount(directory)) {
		struct deny_match match = match_of_directory(maker, directory);
		add_single(maker, directory,
			   match.verdict.access == ACCESS_DENIED ? DENY_MASK : DENY_READ_ONLY,
			   match);
	} else if (directory->is_pinned) {
		const char *path = own_path(maker, directory);
		list_push(maker->arena, &maker->plan->mounts,
			  { DENY_PIN, path, host_path_of(maker, directory, path) });
	}
	for (uint32_t i = 0; i < directory->match_count; i++) {
		const struct match *match = &directory->matches[i];
		enum deny_mechanism mechanism = match->is_link ? DENY_PIN : DENY_READ_ONLY;
		if (match->ruling.access == ACCESS_DENIED && !match->is_followed)
			mechanism = DENY_MASK;
		if (batch_match_needs_mount(directory, match))
			add_single(maker, directory, mechanism,
				   match_of_file(maker, directory, match));
	}
	directory_each(child, directory)
		add_subtree(maker, child);
}

void mount_list_make(struct arena *arena, struct directory *root, struct deny_plan *plan)
{
	struct maker maker = { arena, plan };

	add_subtree(&maker, root);
}
