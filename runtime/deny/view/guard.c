#include "deny/view/guard.h"

#include "base/path.h"
#include "deny/holding.h"
#include "deny/view/cache.h"
#include "deny/view/handle.h"
#include "deny/view/host.h"

static struct deny_verdict judge(const struct server *server, const char *path, mode_t type)
{
	return holding_judge(server->plan, path, S_ISDIR(type));
}

/* `path` is NULL for a file that has none left. */
static int enforce(const struct server *server, const char *path, struct deny_verdict verdict,
		   enum intent intent)
{
	const struct view_helper *helper = &server->helper;

	if (verdict.access < (intent == INTENT_READ ? ACCESS_DENIED : ACCESS_PROTECTED))
		return 0;
	if (verdict.access == ACCESS_PROTECTED && path && !server->plan->holds &&
	    adoption_take(helper->adoption, path, intent == INTENT_CREATE))
		return 0;
	if (path)
		helper->refused(intent == INTENT_READ ? "read" : "write", path, verdict,
				server_command(server), helper->context);
	return verdict.access == ACCESS_DENIED ? -EACCES : -EROFS;
}

/* The path of a name, with the rules that bear on it brought up to date. */
static int locate(struct server *server, struct node *directory, const char *name,
		  struct path *path)
{
	TRY(path_build(directory, name, path));
	cache_refresh_rules(server, directory);
	return 0;
}

/* Also gives the path that earned the verdict, if there is one. */
static struct deny_verdict judge_node(struct server *server, const struct node *node,
				      struct path *decisive)
{
	struct deny_verdict strictest = { ACCESS_ORDINARY };

	if (node->root && path_build(node, NULL, decisive) == 0)
		return judge(server, decisive->text, node->identity.type);
	for (const struct node_name *name = node->names; name; name = name->next) {
		auto_path struct path path = { 0 };
		if (locate(server, name->directory, name->text, &path) < 0)
			continue;

		struct deny_verdict verdict = judge(server, path.text, node->identity.type);
		if (!decisive->text || verdict.access > strictest.access) {
			strictest = verdict;
			path_release(decisive);
			*decisive = path;
			path.text = NULL;
		}
	}
	return !decisive->text && node->handles ? node->handles->verdict : strictest;
}

struct deny_verdict guard_verdict(struct server *server, struct node *node)
{
	auto_path struct path path = { 0 };

	return judge_node(server, node, &path);
}

int guard_node(struct server *server, struct node *node, enum intent intent)
{
	auto_path struct path path = { 0 };
	struct deny_verdict verdict = judge_node(server, node, &path);

	return enforce(server, path.text, verdict, intent);
}

/*
 * A pointer on the host may name a submodule's or a worktree's directory, once that has been
 * removed. A link there could lead it to a config that no rule covers.
 */
static bool could_divert_git(const struct server *server, const char *path, mode_t type)
{
	return S_ISLNK(type) && server->plan->holds && path_is_gits(server->plan, path) &&
	       (path_lies_in(path, "modules") || path_lies_in(path, "worktrees"));
}

static int guard_path(const struct server *server, const char *path, mode_t type,
		      enum intent intent)
{
	TRY(enforce(server, path, judge(server, path, type), intent));
	return could_divert_git(server, path, type) ? -EPERM : 0;
}

int guard_name(struct server *server, struct node *directory, const char *name, mode_t type,
	       enum intent intent)
{
	auto_path struct path path = { 0 };

	TRY(locate(server, directory, name, &path));
	return guard_path(server, path.text, type, intent);
}

/* `git init` tests the file system with a link to a name beside it, which the same rules cover. */
int guard_link(struct server *server, struct node *directory, const char *name, const char *target)
{
	auto_path struct path path = { 0 };

	if (*target == '.' || strchr(target, '/'))
		return guard_name(server, directory, name, S_IFLNK, INTENT_CREATE);
	TRY(locate(server, directory, name, &path));
	return enforce(server, path.text, judge(server, path.text, S_IFLNK), INTENT_CREATE);
}

bool guard_name_is_ordinary(struct server *server, struct node *directory, const char *name)
{
	auto_path struct path path = { 0 };

	return locate(server, directory, name, &path) == 0 &&
	       judge(server, path.text, S_IFREG).access == ACCESS_ORDINARY;
}

/* What moves with a directory keeps its verdict, so nothing leaves a rule or slips under one. */
static int guard_entry(const struct server *server, const char *from, const char *to, mode_t type)
{
	struct deny_verdict before = judge(server, from, type), after = judge(server, to, type);

	if (could_divert_git(server, to, type))
		return -EPERM;
	/* A covered link that moves may lead elsewhere, which would free its target. */
	if (before.access > after.access || (before.access && S_ISLNK(type)))
		return enforce(server, from, before, INTENT_WRITE);
	return before.access < after.access ? enforce(server, to, after, INTENT_CREATE) : 0;
}

static int guard_tree(const struct server *server, int top_fd, const char *from, const char *to)
{
	auto_arena struct arena arena = { 0 };
	string_list pending = { 0 };

	list_push(&arena, &pending, "");
	while (pending.count > 0) {
		const char *below = pending.items[--pending.count];
		auto_close int fd = TRY(host_resolve(top_fd, below, O_PATH | O_DIRECTORY));
		auto_closedir DIR *dir = dir_list(fd);
		if (!dir)
			return error_result(errno);

		auto_arena struct arena scratch = { 0 };
		for (const struct dirent *entry; (entry = dir_next(dir));) {
			const char *path = path_join(&scratch, *below ? below : ".", entry->d_name);
			struct statx status = { .stx_mode = (uint16_t)DTTOIF(entry->d_type) };

			if (entry->d_type == DT_UNKNOWN)
				TRY(host_examine(fd, entry->d_name, &status));
			TRY(guard_entry(server, path_join(&scratch, from, path),
					path_join(&scratch, to, path), status.stx_mode));
			if (S_ISDIR(status.stx_mode))
				list_push(&arena, &pending, arena_strdup(&arena, path));
		}
		if (errno)
			return error_result(errno);
	}
	return 0;
}

int guard_move(struct server *server, const struct place *from, const struct place *to, mode_t type,
	       enum intent at_target)
{
	auto_path struct path source = { 0 }, target = { 0 };

	TRY(locate(server, from->directory, from->name, &source));
	TRY(locate(server, to->directory, to->name, &target));
	TRY(guard_path(server, source.text, type, INTENT_WRITE));
	TRY(guard_path(server, target.text, type, at_target));
	if (!S_ISDIR(type))
		return 0;
	if (deny_rename_matters(server->plan->rules, source.text, target.text)) {
		auto_close int top_fd =
			TRY(host_resolve(from->fd, from->name, O_PATH | O_DIRECTORY));
		TRY(guard_tree(server, top_fd, source.text, target.text));
	}
	adoption_follow(server->helper.adoption, source.text, target.text);
	return 0;
}
