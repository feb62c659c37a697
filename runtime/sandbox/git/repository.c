#include "sandbox/git/repository.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/git/config.h"
#include "sandbox/location.h"
#include "sandbox/policy/rules.h"

#define GIT_FILE_SIZE_MAX ((size_t)4 << 20)

/* What a linked worktree shares with the main one, and changes in ordinary work. */
static const char *const shared_names[] = {
	"objects", "refs",     "logs",	  "packed-refs", "reftable", "worktrees",
	"lfs",	   "rr-cache", "shallow", "gc.log",	 "gc.pid",   "info",
};

static bool read_on_host(struct arena *arena, UNUSED const void *context, const char *path,
			 struct bytes *text)
{
	int r = location_read(arena, path, GIT_FILE_SIZE_MAX, text);

	if (r == -ELOOP)
		r = location_read(arena, location_find(arena, path).path, GIT_FILE_SIZE_MAX, text);
	return r >= 0;
}

static bool leads_to(struct arena *arena, const char *path, const char *expected)
{
	return path && text_equal(location_find(arena, path).path, expected);
}

static bool is_own_git_directory(struct arena *arena, const char *path)
{
	struct stat status;

	return lstat(path_join(arena, path, "objects"), &status) == 0 && S_ISDIR(status.st_mode) &&
	       lstat(path_join(arena, path, "HEAD"), &status) == 0 &&
	       (status.st_uid == geteuid() || geteuid() == 0);
}

/* The pointer is the workspace's, and so hostile. What it names must name the workspace in turn. */
static bool points_back(struct arena *arena, const struct git_files *files,
			const struct git_repository *repository)
{
	const char *git_dir = repository->git_dir, *common = repository->common_dir;
	struct git_config own = { 0 };
	struct bytes text;

	if (!is_own_git_directory(arena, common))
		return false;
	if (!text_equal(git_dir, common))
		return text_equal(path_parent(arena, git_dir),
				  path_join(arena, common, "worktrees")) &&
		       leads_to(arena,
				git_read_pointer(arena, files, path_join(arena, git_dir, "gitdir"),
						 ""),
				path_join(arena, repository->top, ".git"));
	if (read_on_host(arena, NULL, path_join(arena, git_dir, "config"), &text))
		git_config_parse(arena, text, &own.entries);
	return leads_to(
		arena,
		git_config_path(arena, files, git_config_get(&own, "core.worktree"), git_dir),
		repository->top);
}

static bool is_shared(const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(shared_names); i++)
		if (text_equal(name, shared_names[i]))
			return true;
	return length > 5 && text_equal(name + length - 5, ".lock");
}

/* Protects each entry of `directory` but `own`, or with none, each that worktrees do not share. */
static void protect_others(struct arena *arena, const char *directory, const char *own,
			   rule_list *paths)
{
	auto_closedir DIR *dir = opendir(directory);

	for (struct dirent *entry; dir && (entry = dir_next(dir));)
		if (own ? !text_equal(entry->d_name, own) : !is_shared(entry->d_name))
			rules_add_default(arena, paths, path_join(arena, directory, entry->d_name));
}

/* Git locks packed-refs by making a file beside it, so the directory itself must be writable. */
static void protect_outside(struct arena *arena, const struct git_repository *repository,
			    rule_list *paths)
{
	const char *git_dir = repository->git_dir, *common = repository->common_dir;

	if (text_equal(git_dir, common)) {
		rules_add_default(arena, paths, path_join(arena, common, "worktrees"));
		return;
	}
	protect_others(arena, common, NULL, paths);
	protect_others(arena, path_join(arena, common, "info"), "refs", paths);
	protect_others(arena, path_parent(arena, git_dir), path_name(git_dir), paths);
}

/* Submodules of a repository outside the workspace, where the default patterns do not reach. */
static void protect_modules(struct arena *arena, const char *directory, int depth, rule_list *paths)
{
	auto_closedir DIR *dir = depth < 16 ? opendir(directory) : NULL;

	for (struct dirent *entry; dir && (entry = dir_next(dir));) {
		const char *path = path_join(arena, directory, entry->d_name);
		if (entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN)
			continue;
		if (access(path_join(arena, path, "config"), F_OK) == 0) {
			rules_protect_git(arena, path, paths);
			path = path_join(arena, path, "modules");
		}
		protect_modules(arena, path, depth + 1, paths);
	}
}

static void protect_linked_hooks(struct arena *arena, const char *hooks, rule_list *paths)
{
	auto_closedir DIR *dir = opendir(hooks);

	for (struct dirent *entry; dir && (entry = dir_next(dir));)
		if (entry->d_type == DT_LNK)
			rules_add_default(
				arena, paths,
				location_find(arena, path_from(arena, hooks, entry->d_name)).path);
}

struct repository_guard {
	struct arena *arena;
	const struct git_files *files;
	const struct git_repository *repository;
	rule_list *paths;
};

static void protect_hooks(const struct repository_guard *self, const char *setting)
{
	struct arena *arena = self->arena;
	const char *top = self->repository->top;
	const char *hooks = git_config_path(arena, self->files, setting, top);

	if (hooks) {
		const char *clean = path_clean(arena, hooks);
		/* Husky's hooks, in .husky/_, run the files of the same names one level up. */
		if (text_equal(path_name(clean), "_"))
			clean = path_parent(arena, clean);
		if (!path_below(top, clean) && !path_below(clean, "/dev"))
			rules_add_default(arena, self->paths, clean);
	}
	protect_linked_hooks(arena,
			     hooks ?: path_join(arena, self->repository->common_dir, "hooks"),
			     self->paths);
}

/* Every `git status` runs it. Without a slash it is a switch, or lies on the PATH. */
static void protect_monitor(const struct repository_guard *self, const char *setting)
{
	const char *path =
		setting && strchr(setting, '/')
			? git_config_path(self->arena, self->files, setting, self->repository->top)
			: NULL;

	if (path && location_find(self->arena, path).type == S_IFREG)
		rules_add_default(self->arena, self->paths, path_clean(self->arena, path));
}

/* The settings may move the hooks, or take in more settings, from files of the working tree. */
static void protect_configured(struct arena *arena, const struct git_files *files,
			       const struct git_repository *repository, rule_list *paths)
{
	const struct repository_guard self = { arena, files, repository, paths };
	const struct git_config config = git_config_read(arena, files, repository);

	list_each(path, &config.includes)
		rules_add_default(arena, paths, path_clean(arena, *path));
	protect_hooks(&self, git_config_get(&config, "core.hookspath"));
	protect_monitor(&self, git_config_get(&config, "core.fsmonitor"));
	list_each(entry, &config.dormant) {
		if (text_equal(entry->key, "core.hookspath"))
			protect_hooks(&self, entry->value);
		else if (text_equal(entry->key, "core.fsmonitor"))
			protect_monitor(&self, entry->value);
	}
}

static void follow_pointer(struct arena *arena, const struct git_files *files,
			   const struct git_repository *repository, struct repository_needs *needs)
{
	if (!points_back(arena, files, repository)) {
		needs->notice =
			arena_printf(arena,
				     "%s/.git leads to %s, which does not point back, so it "
				     "stays read-only",
				     repository->top, repository->git_dir);
		return;
	}
	needs->outside = repository->common_dir;
	protect_outside(arena, repository, &needs->protected_paths);
	if (text_equal(path_name(needs->outside), ".git"))
		list_push(arena, &needs->other_trees, path_parent(arena, needs->outside));
	else
		list_push(arena, &needs->configs, path_join(arena, needs->outside, "config"));
}

static void examine_tree(struct arena *arena, const struct git_files *files, const char *top,
			 const char *workspace, struct repository_needs *needs)
{
	struct git_repository repository = git_repository_at(arena, files, top);
	bool is_shared_by_none = text_equal(repository.git_dir, repository.common_dir);

	repository.git_dir = location_find(arena, repository.git_dir).path;
	repository.common_dir = is_shared_by_none
					? repository.git_dir
					: location_find(arena, repository.common_dir).path;
	protect_configured(arena, files, &repository, &needs->protected_paths);
	if (text_equal(path_name(repository.common_dir), ".git"))
		list_push(arena, &needs->configs,
			  path_join(arena, repository.common_dir, "config"));
	if (text_equal(repository.git_dir, path_join(arena, workspace, ".git")))
		return;
	rules_protect_git(arena, repository.git_dir, &needs->protected_paths);
	rules_protect_git(arena, repository.common_dir, &needs->protected_paths);
	protect_modules(arena, path_join(arena, repository.git_dir, "modules"), 0,
			&needs->protected_paths);
	if (!text_equal(top, workspace))
		list_push(arena, &needs->other_trees, top);
	else if (!path_below(repository.git_dir, workspace))
		follow_pointer(arena, files, &repository, needs);
}

struct repository_needs repository_examine(struct arena *arena, const char *workspace,
					   const string_list *env)
{
	const struct git_files files = { read_on_host, NULL, env };
	struct repository_needs needs = { .is_bare = is_own_git_directory(arena, workspace) };
	struct stat status;

	if (needs.is_bare)
		rules_protect_git(arena, workspace, &needs.protected_paths);
	/* Not only the nearest: a command could make one, to hide the hooks of the next. */
	for (const char *top = workspace;; top = path_parent(arena, top)) {
		if (lstat(path_join(arena, top, ".git"), &status) == 0)
			examine_tree(arena, &files, top, workspace, &needs);
		if (text_equal(top, "/"))
			return needs;
	}
}

const char *repository_top_of(struct arena *arena, const char *path)
{
	const char *dot_git =
		text_equal(path_name(path), "config") ? path_parent(arena, path) : path;

	return text_equal(path_name(dot_git), ".git") ? path_parent(arena, dot_git) : NULL;
}

static bool is_writable(const struct deny_plan *plan, const char *path)
{
	return deny_source_of(plan, path)->writable &&
	       deny_judge(plan->rules, path, false).access == ACCESS_ORDINARY;
}

struct repository_needs repository_examine_nested(struct arena *arena, const struct deny_plan *plan)
{
	const struct git_files files = { read_on_host, NULL, &plan->config->process->env };
	struct repository_needs needs = { 0 };
	rule_list named = { 0 };

	list_each(mount, &plan->mounts) {
		for (size_t i = 0; i < mount->match_count; i++) {
			const char *top = repository_top_of(arena, mount->matches[i].path);
			if (!top || path_below(plan->config->agent.workspace, top))
				continue;
			const struct git_repository found = git_repository_at(arena, &files, top);
			const char *config = path_join(arena, found.common_dir, "config");
			protect_configured(arena, &files, &found, &named);
			if (deny_judge(plan->rules, config, false).access == ACCESS_PROTECTED)
				list_push(arena, &needs.configs, config);
		}
	}
	list_each(rule, &named)
		if (is_writable(plan, rule->text) ||
		    is_writable(plan, location_find(arena, rule->text).path))
			list_push(arena, &needs.protected_paths, *rule);
	return needs;
}
