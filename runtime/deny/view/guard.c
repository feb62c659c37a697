#include "deny/view/guard.h"

#include "base/path.h"
#include "deny/view/handle.h"
#include "deny/view/host.h"

static struct deny_verdict stricter(struct deny_verdict one, struct deny_verdict other)
{
	return other.access > one.access ? other : one;
}

static struct deny_verdict judge(const struct server *server, const char *path, mode_t type)
{
	return deny_judge(server->plan->rules, path, S_ISDIR(type));
}

static int enforce(const struct server *server, const char *path, struct deny_verdict verdict,
		   enum intent intent)
{
	if (verdict.access < (intent == INTENT_READ ? ACCESS_DENIED : ACCESS_PROTECTED))
		return 0;
	if (verdict.access == ACCESS_PROTECTED && path && server->adoption &&
	    adoption_take(server->adoption, path))
		return 0;
	if (server->refused && path)
		server->refused(intent == INTENT_READ ? "read" : "write", path, verdict,
				server->context);
	return verdict.access == ACCESS_DENIED ? -EACCES : -EROFS;
}

struct deny_verdict guard_verdict(const struct server *server, const struct node *node)
{
	struct deny_verdict verdict = { ACCESS_ORDINARY };

	if (node->root)
		return judge(server, node->root->path, S_IFDIR);
	for (const struct name *name = node->names; name; name = name->next) {
		auto_path struct path path = { 0 };
		if (path_build(name->directory, name->text, &path) == 0)
			verdict = stricter(verdict, judge(server, path.text, node->identity.type));
	}
	/* Every handle holds at least the verdict of those that came before it. */
	return node->handles ? stricter(verdict, node->handles->verdict) : verdict;
}

int guard_node(const struct server *server, const struct node *node, enum intent intent)
{
	struct deny_verdict verdict = guard_verdict(server, node);
	auto_path struct path path = { 0 };

	if (verdict.access != ACCESS_ORDINARY)
		path_build(node, NULL, &path);
	return enforce(server, path.text, verdict, intent);
}

static int guard_path(const struct server *server, const char *path, mode_t type)
{
	return enforce(server, path, judge(server, path, type), INTENT_WRITE);
}

int guard_name(const struct server *server, const struct node *directory, const char *name,
	       mode_t type)
{
	auto_path struct path path = { 0 };

	TRY(path_build(directory, name, &path));
	return guard_path(server, path.text, type);
}

/* What moves with a directory keeps its verdict, so nothing leaves a rule or slips under one. */
static int guard_entry(const struct server *server, const char *from, const char *to, mode_t type)
{
	struct deny_verdict before = judge(server, from, type), after = judge(server, to, type);

	if (before.access > after.access)
		return enforce(server, from, before, INTENT_WRITE);
	return before.access < after.access ? enforce(server, to, after, INTENT_WRITE) : 0;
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
	}
	return 0;
}

int guard_move(const struct server *server, const struct place *from, const struct place *to,
	       mode_t type)
{
	auto_path struct path source = { 0 }, target = { 0 };

	TRY(path_build(from->directory, from->name, &source));
	TRY(path_build(to->directory, to->name, &target));
	TRY(guard_path(server, source.text, type));
	TRY(guard_path(server, target.text, type));
	if (S_ISDIR(type) && server->adoption)
		adoption_follow(server->adoption, source.text, target.text);
	if (!S_ISDIR(type) || !deny_rename_matters(server->plan->rules, source.text, target.text))
		return 0;

	auto_close int top_fd = TRY(host_resolve(from->fd, from->name, O_PATH | O_DIRECTORY));
	return guard_tree(server, top_fd, source.text, target.text);
}
