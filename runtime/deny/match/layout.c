#include "deny/match/layout.h"

#include <linux/openat2.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/rooted.h"
#include "base/text.h"
#include "deny/match/host_mounts.h"

#define LINKS_MAX 40
#define TWIN_PAIRS_MAX 100000

const char *layout_host_path_in(struct arena *arena, const struct deny_source *source,
				const char *path)
{
	if (!source || !source->host_path)
		return NULL;
	if (text_equal(source->path, source->host_path))
		return path;
	return path_join(arena, source->host_path, path_below(path, source->path));
}

const char *layout_host_path(struct arena *arena, struct layout *layout, const char *path)
{
	return layout_host_path_in(arena, site_source_of(&layout->sites, path), path);
}

/* What the host has at `path`, and in `target` where it leads if it is a link. */
static mode_t look_at(struct arena *arena, struct layout *layout, const char *path,
		      char target[static PATH_MAX])
{
	const char *host_path = layout_host_path(arena, layout, path);
	struct statx status;

	if (!host_path ||
	    statx(AT_FDCWD, host_path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		  STATX_TYPE | STATX_MODE, &status) < 0)
		return 0;
	if (!S_ISLNK(status.stx_mode))
		return status.stx_mode;
	ssize_t length = readlink(host_path, target, PATH_MAX - 1);
	if (length <= 0)
		return 0;
	target[length] = '\0';
	return status.stx_mode;
}

struct resolution layout_resolve(struct arena *arena, struct layout *layout, const char *path)
{
	struct resolution result = { .path = "/", .mode = S_IFDIR };
	char target[PATH_MAX];

	for (struct name name; name_next(&path, &name);) {
		const char *next =
			path_join(arena, result.path, arena_copy(arena, name.text, name.length));
		result.mode = look_at(arena, layout, next, target);
		if (strlen(next) >= PATH_MAX || result.links.count > LINKS_MAX)
			return (struct resolution){ .links = result.links };
		if (!S_ISLNK(result.mode)) {
			result.path = next;
			continue;
		}
		list_push(arena, &result.links, next);
		path = arena_printf(arena, "%s/%s", target, path);
		result.path = *target == '/' ? "/" : result.path;
		result.mode = S_IFDIR;
	}
	return result;
}

struct builder {
	struct arena *arena;
	struct layout *layout;
	const struct config *config;
	struct site_tree host;
};

/* What a mount's options say that matters here. */
struct bind {
	const char *path;
	bool recursive, remount, is_copy;
	bool read_only, all_read_only, forced_writable;
	const char *lower;
};

static struct bind read_options(const struct mount_spec *mount)
{
	struct bind bind = { 0 };

	list_each(each, &mount->options) {
		const char *option = *each;
		if (text_equal(option, "ro") || text_equal(option, "rw"))
			bind.read_only = !(bind.forced_writable = text_equal(option, "rw"));
		if (text_equal(option, "rro") || text_equal(option, "rrw"))
			bind.all_read_only = text_equal(option, "rro");
		bind.recursive |= text_equal(option, "rbind");
		bind.remount |= text_equal(option, "remount");
		bind.is_copy |= text_equal(option, "tmpcopyup");
		if (text_after(option, "lowerdir=") && !strpbrk(option, ":\\"))
			bind.lower = text_after(option, "lowerdir=");
	}
	return bind;
}

static struct site *add_source(struct builder *builder, struct deny_source source)
{
	struct deny_source *kept = arena_new(builder->arena, struct deny_source);

	*kept = source;
	return mount_at_site(&builder->layout->sites, kept);
}

static void inherit_mounts(struct builder *builder, const struct site *host_site,
			   const struct deny_source *top, bool read_only)
{
	name_tree_each(const struct site, child, host_site) {
		if (child->source) {
			struct deny_source source = *child->source;
			source.path = path_join(builder->arena, top->path,
						path_below(source.path, top->host_path));
			source.writable &= !read_only;
			add_source(builder, source)->is_file = false;
		}
		inherit_mounts(builder, child, top, read_only);
	}
}

/* Most paths hold no link, which takes one look to tell. NULL if there is nothing. */
static const char *canonical(struct arena *arena, const char *path, bool *is_file)
{
	auto_close int fd =
		rooted_openat2(AT_FDCWD, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
	struct stat status;

	if (fd >= 0)
		return path_clean(arena, path);
	auto_free char *real = realpath(path, NULL);
	if (!real || stat(real, &status) < 0)
		return NULL;
	*is_file = !S_ISDIR(status.st_mode);
	return arena_strdup(arena, real);
}

/* A source that is absent becomes a mount of nothing: the start will say what is wrong. */
static void add_bind(struct builder *builder, const char *from, const struct bind *bind)
{
	struct arena *arena = builder->arena;
	struct deny_source source = { .path = bind->path, .is_copy = bind->is_copy };
	bool is_file = false;

	source.writable = !bind->read_only && !bind->all_read_only;
	if (from)
		from = canonical(arena, path_from(arena, builder->config->bundle, from), &is_file);
	const struct deny_source *holder = from ? site_source_of(&builder->host, from) : NULL;
	if (holder && holder->host_path) {
		source.host_path = from;
		source.writable &= holder->writable || bind->forced_writable || bind->is_copy;
		source.keeps_ctime = holder->keeps_ctime;
		source.device = holder->device;
		source.device_path =
			path_join(arena, holder->device_path, path_below(from, holder->path));
	}
	add_source(builder, source)->is_file = is_file;
	if (source.host_path && bind->recursive)
		inherit_mounts(builder, site_make(&builder->host, from), &source,
			       bind->all_read_only);
}

/* Where a mount lands: links in the image may lead it elsewhere. */
static const char *landing(struct builder *builder, const char *destination)
{
	const char *path = path_clean(builder->arena, destination);
	const struct deny_source *source = site_source_of(&builder->layout->sites, path);

	if (!source->host_path && !strstr(destination, ".."))
		return path;
	const char *resolved = layout_resolve(builder->arena, builder->layout, destination).path;
	return resolved ? resolved : path;
}

static void add_mount(struct builder *builder, const struct mount_spec *mount)
{
	struct bind bind = read_options(mount);
	const char *from = NULL;

	bind.path = landing(builder, mount->destination);
	if (bind.remount) {
		struct site *site = site_make(&builder->layout->sites, bind.path);
		if (site->source && bind.forced_writable)
			((struct deny_source *)site->source)->writable = true;
		return;
	}
	if (mount_is_bind(mount)) {
		from = mount->source;
	} else if (bind.is_copy) {
		from = layout_host_path(builder->arena, builder->layout, bind.path);
	} else if (mount->type && text_equal(mount->type, "overlay")) {
		from = bind.lower;
		bind.is_copy = true;
	}
	add_bind(builder, from, &bind);
}

static void gather_sources(struct layout *layout, struct site *site)
{
	if (site->source)
		list_push(layout->sites.arena, &layout->sources, site->source);
	name_tree_each(struct site, child, site) {
		gather_sources(layout, child);
		site->mounts_below += child->mounts_below + (child->source != NULL);
		site->inherits_below |=
			child->inherits_below || (child->source && child->source->inherited);
	}
}

static int compare_sources(const void *a, const void *b)
{
	const struct deny_source *left = *(const struct deny_source *const *)a;
	const struct deny_source *right = *(const struct deny_source *const *)b;

	if (left->device != right->device)
		return left->device < right->device ? -1 : 1;
	return strcmp(left->device_path, right->device_path);
}

static int compare_twins(const void *a, const void *b)
{
	const struct twin *left = a, *right = b;

	return strcmp(left->path, right->path) ?: strcmp(left->other, right->other);
}

/* Returns whether `inner` shows a part of `outer` at a second path. */
static bool add_twins(struct layout *layout, const struct deny_source *outer,
		      const struct deny_source *inner)
{
	struct arena *arena = layout->sites.arena;
	const char *rest = path_below(inner->device_path, outer->device_path);
	const char *path = rest ? path_join(arena, outer->path, rest) : NULL;

	if (!path || text_equal(path, inner->path))
		return false;
	list_push(arena, &layout->twins, { path, inner->path, outer, inner });
	list_push(arena, &layout->twins, { inner->path, path, inner, outer });
	return true;
}

/* The host's own mounts count against no limit: a sandbox starts however many there are. */
static int find_twins(struct layout *layout)
{
	LIST(const struct deny_source *) sorted = { 0 };
	size_t pairs = 0;

	list_each(source, &layout->sources)
		if ((*source)->host_path)
			list_push(layout->sites.arena, &sorted, *source);
	if (sorted.count > 1)
		qsort(sorted.items, sorted.count, sizeof(struct deny_source *), compare_sources);
	list_each(outer, &sorted) {
		for (const struct deny_source **inner = outer + 1;
		     *inner && (*inner)->device == (*outer)->device &&
		     text_after((*inner)->device_path, (*outer)->device_path);
		     inner++) {
			pairs += add_twins(layout, *outer, *inner) && !(*outer)->inherited &&
				 !(*inner)->inherited;
			TRY(limit_check("pairs of mounts that show the same files", pairs,
					TWIN_PAIRS_MAX));
		}
	}
	if (layout->twins.count > 0)
		qsort(layout->twins.items, layout->twins.count, sizeof(struct twin), compare_twins);
	return 0;
}

int layout_build(struct layout *layout, const struct config *config)
{
	struct arena *arena = layout->sites.arena;
	struct builder builder = { arena, layout, config, .host.arena = arena };
	struct bind root = {
		.path = "/",
		.recursive = true,
		.read_only = config->root.readonly,
		.all_read_only = config->root.readonly && config_runs_on_host(config),
	};

	TRY(host_mounts_read(&builder.host));
	add_bind(&builder, config->root.path, &root);
	list_each(mount, &config->mounts)
		add_mount(&builder, mount);
	gather_sources(layout, &layout->sites.root);
	return find_twins(layout);
}

/* The index of the first twin whose path starts with `length` bytes of `path`, if any does. */
static size_t first_twin(const twin_list *twins, const char *path, size_t length)
{
	size_t low = 0, high = twins->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		if (strncmp(twins->items[middle].path, path, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_name(struct arena *arena, struct layout *layout, const struct twin *twin,
		     const char *path, twin_list *names)
{
	const char *rest = path_below(path, twin->path);
	struct twin found = *twin;

	if (rest) {
		found.path = path;
		found.other = path_join(arena, twin->other, rest);
	} else if (!path_below(twin->path, path)) {
		return;
	}
	if (site_source_of(&layout->sites, found.path) == twin->source &&
	    site_source_of(&layout->sites, found.other) == twin->other_source)
		list_push(arena, names, found);
}

twin_list layout_other_names(struct arena *arena, struct layout *layout, const char *path)
{
	const twin_list *twins = &layout->twins;
	twin_list names = { 0 };

	/* The twins at each directory above `path`, and then all that start with it. */
	for (size_t length = 1; path[length - 1]; length++) {
		if (length > 1 && path[length] && path[length] != '/')
			continue;
		for (size_t i = first_twin(twins, path, length); i < twins->count; i++) {
			const struct twin *twin = &twins->items[i];
			if (strncmp(twin->path, path, length) != 0 ||
			    (path[length] && twin->path[length]))
				break;
			add_name(arena, layout, twin, path, &names);
		}
	}
	return names;
}
