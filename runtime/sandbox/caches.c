#include "sandbox/caches.h"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/libmount.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "sandbox/location.h"

#define LAYERS_DIRECTORY "layers-1" /* the number is the layout's version */
#define LAYER_KEPT_SECONDS (30L * 24 * 60 * 60)
#define SLOTS_MAX 4096
#define WORD_SEPARATORS " \t\n;&|()<>`'\"=/"

enum ecosystem {
	PYTHON = 1 << 0,
	NODE = 1 << 1,
	RUST = 1 << 2,
	GO = 1 << 3,
	JVM = 1 << 4,
	DOTNET = 1 << 5,
	OTHER = 1 << 6, /* uses only the general cache */
	EVERY = (1 << 7) - 1,
};

struct sign {
	unsigned ecosystems;
	const char *files, *programs; /* separated by spaces */
};

struct cache {
	const char *name;
	unsigned ecosystems;
	const char *usual_path;
	const char *variable; /* moves it */
	const char *below;    /* the cache's place in the directory that those two name */
	bool holds_more;      /* settings or programs, which an empty one in /tmp would lack */
};

/* clang-format off */
static const struct sign signs[] = {
	{ PYTHON, "pyproject.toml requirements.txt setup.py", "pip python uv uvx poetry pipx pdm tox" },
	{ NODE,   "package.json",                   "npm npx node yarn pnpm bun bunx corepack deno" },
	{ RUST,   "Cargo.toml",                     "cargo" },
	{ GO,     "go.mod go.work",                 "go" },
	{ JVM,    "pom.xml gradlew",                "mvn mvnw gradle gradlew sbt" },
	{ DOTNET, "global.json",                    "dotnet" },
	{ OTHER,  ".pre-commit-config.yaml",        "composer zig bazel ccache pre-commit" },
	{ EVERY,  "",                               "make just task" },
};

static const struct cache caches[] = {
	{ "general", EVERY,  "~/.cache",                  "XDG_CACHE_HOME" },
	{ "npm",     NODE,   "~/.npm",                    "npm_config_cache" },
	{ "pnpm",    NODE,   "~/.local/share/pnpm/store", NULL, NULL, true },
	{ "bun",     NODE,   "~/.bun/install/cache",      NULL, NULL, true },
	{ "cargo",   RUST,   "~/.cargo",                  "CARGO_HOME", NULL, true },
	{ "go",      GO,     "~/go",                      "GOPATH", "pkg", true },
	{ "gradle",  JVM,    "~/.gradle",                 "GRADLE_USER_HOME", NULL, true },
	{ "maven",   JVM,    "~/.m2",                     NULL, NULL, true },
	{ "nuget",   DOTNET, "~/.nuget/packages",         "NUGET_PACKAGES", NULL, true },
};
/* clang-format on */

struct builder {
	struct arena *arena;
	const struct cache_request *request;
	region_list *wanted;
	region_list others; /* the arranged regions, without caches */
	const char *layers; /* NULL until the first overlay, and "" if there can be none */
	const char *work;   /* the name of this sandbox's work directories */
	string_list mount_points;
};

/* "python3.11" and "pip3" count as their names without a version. */
static unsigned signs_in_word(struct arena *arena, const char *word)
{
	size_t length = strlen(word);
	unsigned found = 0;

	if (length > 3 && text_equal(word + length - 3, ".sh"))
		return EVERY;
	while (length > 0 && strchr("0123456789.", word[length - 1]))
		length--;
	const char *name = arena_copy(arena, word, length);
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		for (const char *at = signs[i].programs; length && (at = strstr(at, name)); at++)
			if ((at == signs[i].programs || at[-1] == ' ') && strchr(" ", at[length]))
				found |= signs[i].ecosystems;
	return found;
}

static unsigned signs_in_directory(struct arena *arena, const char *directory)
{
	auto_close int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	unsigned found = 0;
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(signs) && fd >= 0; i++) {
		const string_list files = text_split(arena, signs[i].files, " ");
		list_each(file, &files)
			if (fstatat(fd, *file, &status, AT_SYMLINK_NOFOLLOW) == 0)
				found |= signs[i].ecosystems;
	}
	return found;
}

static bool is_interactive_shell(const string_list *command)
{
	const char *name = command->count == 1 ? path_name(command->items[0]) : "";
	size_t length = strlen(name);

	return length >= 2 && text_equal(name + length - 2, "sh");
}

static unsigned ecosystems_in_use(struct arena *arena, const struct cache_request *request)
{
	const struct sandbox_request *asked = request->request;

	if (asked->lifetime != SANDBOX_ONE_OFF || asked->profiles.count ||
	    request->policy->disable_tmp_write.value || is_interactive_shell(&asked->command))
		return EVERY;
	unsigned found = signs_in_directory(arena, request->workspace);
	if (!text_equal(request->cwd, request->workspace))
		found |= signs_in_directory(arena, request->cwd);
	list_each(argument, &asked->command) {
		const string_list words = text_split(arena, *argument, WORD_SEPARATORS);
		list_each(word, &words)
			found |= signs_in_word(arena, *word);
	}
	return found;
}

/* By age, since looking for a layer's workspace could wait on a dead network mount. */
static void remove_old_layers(int base_fd)
{
	auto_closedir DIR *dir = dir_list(base_fd);
	struct stat status;

	for (struct dirent *entry; dir && (entry = dir_next(dir));)
		if (fstatat(base_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    time(NULL) - status.st_mtime > LAYER_KEPT_SECONDS)
			(void)file_remove_tree(base_fd, entry->d_name);
}

/* Two overlays cannot share a work directory, so each running sandbox has a numbered slot. */
static int take_slot(struct builder *builder, int layers_fd)
{
	for (unsigned slot = 0; slot < SLOTS_MAX; slot++) {
		builder->work = arena_printf(builder->arena, "slot-%u", slot);
		auto_close int fd =
			openat(layers_fd, builder->work, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
		if (fd < 0)
			return fail_errno("open a lock in %s", builder->layers);
		if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
			fd_take(&fd); /* held until the process ends */
			return 0;
		}
	}
	return fail(EBUSY, "more than %d sandboxes use %s", SLOTS_MAX, builder->layers);
}

static bool can_hold_layers(int fd)
{
	struct statfs filesystem;

	return fstatfs(fd, &filesystem) == 0 && filesystem.f_type != OVERLAYFS_SUPER_MAGIC &&
	       filesystem.f_type != NFS_SUPER_MAGIC && filesystem.f_type != FUSE_SUPER_MAGIC &&
	       filesystem.f_type != ECRYPTFS_SUPER_MAGIC && filesystem.f_type != V9FS_MAGIC &&
	       (fgetxattr(fd, "user.paddock", NULL, 0) >= 0 || errno == ENODATA);
}

static int read_mount_points(struct builder *builder)
{
	mount_table table = { 0 };

	TRY(mount_table_read(builder->arena, AT_FDCWD, &table));
	list_each(row, &table)
		list_push(builder->arena, &builder->mount_points, row->target);
	return 0;
}

/* Without a place for layers, as with a home that is read-only or remote, caches start empty. */
static int open_layers(struct builder *builder)
{
	struct arena *arena = builder->arena;
	const struct cache_request *request = builder->request;
	const char *key =
		request->policy->shared_build_cache.value ? "shared" : request->storage->key;
	const char *place = place_cache(arena);

	builder->layers = "";
	if (!place)
		return 0;
	const char *base = path_join(arena, location_find(arena, place).path, LAYERS_DIRECTORY);
	auto_close int base_fd = dir_open_private(base);
	if (base_fd < 0 || !can_hold_layers(base_fd))
		return 0;
	if (mkdirat(base_fd, key, 0700) == 0)
		remove_old_layers(base_fd);
	builder->layers = path_join(arena, base, key);
	auto_close int fd = TRY(dir_open_private(builder->layers));
	(void)futimens(fd, NULL); /* marks it as in use */
	TRY(read_mount_points(builder));
	if (request->request->lifetime == SANDBOX_ONE_OFF)
		return take_slot(builder, fd);
	builder->work = request->request->lifetime == SANDBOX_KEPT
				? arena_printf(arena, "kept-%s", path_name(request->request->name))
				: "bundle";
	return 0;
}

/* An overlay would hide the mounts below it, and a command could move those that come later. */
static bool holds_a_mount(const struct builder *builder, const char *path)
{
	list_each(point, &builder->mount_points)
		if (path_below(*point, path) && !text_equal(*point, path))
			return true;
	list_each(region, builder->wanted)
		if (path_below(region->path, path) && region->writable)
			return true;
	return false;
}

static const char *layer_option(struct arena *arena, const char *key, const char *path)
{
	char *option = arena_alloc(arena, strlen(key) + 2 * strlen(path) + 2);
	char *end = stpcpy(stpcpy(option, key), "=");

	for (; *path; *end++ = *path++)
		if (strchr("\\:,", *path))
			*end++ = '\\';
	return option;
}

/*
 * Unless an overlay is volatile, unmounting it syncs the whole file system of its layer. A
 * volatile one leaves a mark that must go before the next mount.
 */
static int clear_volatile_mark(struct arena *arena, const char *work)
{
	const char *inner = path_join(arena, work, "work");

	if (chmod(inner, 0700) < 0)
		return errno == ENOENT ? 0 : fail_errno("open %s", inner);
	return file_remove_tree(AT_FDCWD, path_join(arena, inner, "incompat"));
}

/* Returns 1 if the cache at `path` now has an overlay. */
static int want_overlay(struct builder *builder, const struct cache *cache, const char *path)
{
	struct arena *arena = builder->arena;

	if (!builder->layers)
		TRY(open_layers(builder));
	if (!*builder->layers || holds_a_mount(builder, path))
		return 0;

	const char *upper = path_join(arena, builder->layers, cache->name);
	const char *work = arena_printf(arena, "%s.%s", upper, builder->work);
	struct region region = { path, REGION_CACHE, true, .reason = "a private download cache" };
	if ((mkdir(upper, 0700) < 0 && errno != EEXIST) ||
	    (mkdir(work, 0700) < 0 && errno != EEXIST))
		return fail_errno("create directory %s", work);
	list_push(arena, &region.options, layer_option(arena, "lowerdir", path));
	list_push(arena, &region.options, layer_option(arena, "upperdir", upper));
	list_push(arena, &region.options, layer_option(arena, "workdir", work));
	list_push(arena, &region.options, "userxattr");
	list_push(arena, &region.options, "index=off"); /* lets sandboxes share the layer */
	if (builder->request->request->lifetime == SANDBOX_ONE_OFF) {
		TRY(clear_volatile_mark(arena, work));
		list_push(arena, &region.options, "volatile");
	}
	list_push(arena, builder->wanted, region);
	return 1;
}

static const char *host_path(const struct builder *builder, const struct cache *cache,
			     const string_list *env)
{
	const char *path = cache->variable ? env_lookup(env, cache->variable) : NULL;

	if (!path || *path != '/')
		path = location_expand(builder->arena, cache->usual_path, builder->request->home);
	return path && cache->below ? path_join(builder->arena, path, cache->below) : path;
}

static int add_cache(struct builder *builder, const struct cache *cache, bool in_use,
		     string_list *env)
{
	struct arena *arena = builder->arena;
	const char *in_tmp = path_join(arena, ".cache", cache->name);
	struct stat status;

	if (!in_use && cache->holds_more)
		return 0;
	const char *path = host_path(builder, cache, env);
	const struct location found = path ? location_find(arena, path) : (struct location){ "/" };
	const struct region *region = tree_find(&builder->others, found.path);
	if (region->writable && region->kind != REGION_EMPTY)
		return 0;
	in_use = in_use ||
		 lstat(path_join(arena, builder->request->storage->own, in_tmp), &status) == 0;
	/* A user namespace cannot copy up what belongs to someone else. */
	if (in_use && found.type == S_IFDIR && region->kind == REGION_HOST &&
	    access(found.path, W_OK) == 0 && TRY(want_overlay(builder, cache, found.path)))
		return 0;
	if (cache->variable && !(cache->holds_more && found.type && region->kind == REGION_HOST))
		env_set(arena, env, cache->variable, path_join(arena, "/tmp", in_tmp));
	return 0;
}

int caches_add(struct arena *arena, const struct cache_request *request, region_list *wanted,
	       string_list *env)
{
	struct builder builder = { arena, request, wanted, tree_arrange(arena, wanted) };
	unsigned in_use = ecosystems_in_use(arena, request);

	for (size_t i = 0; i < ARRAY_SIZE(caches); i++)
		TRY(add_cache(&builder, &caches[i], caches[i].ecosystems & in_use, env));
	return 0;
}
