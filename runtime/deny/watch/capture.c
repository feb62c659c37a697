#include "deny/watch/capture.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "deny/watch/content_check.h"
#include "deny/watch/open_in_tree.h"
#include "git/harmless.h"
#include "held/change.h"

bool capture_applies(const struct capturer *capturer, const char *path, mode_t mode)
{
	const struct holding *holding = capturer->holding;

	return holding && holding->plan && holding->store.fd >= 0 &&
	       (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)) &&
	       path_below(path, holding->store.workspace) &&
	       holding_covers(holding->plan, path, S_ISDIR(mode));
}

bool capture_is_view(const struct capturer *capturer, dev_t device)
{
	return capturer->holding && capturer->repairer->tree.plan->holds &&
	       mask_store_is_hub(&capturer->repairer->tree.mask_store, device);
}

struct attach_order {
	struct capturer *capturer;
	const string_list *paths;
};

static int attach_one(struct capturer *capturer, const char *path)
{
	struct deny_tree *tree = &capturer->repairer->tree;
	struct statx status;

	auto_close int fd = TRY(cover_open(tree, path));
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) < 0)
		return fail_errno("inspect %s", path);
	if (cover_is_read_only(fd) ||
	    capture_is_view(capturer, makedev(status.stx_dev_major, status.stx_dev_minor)))
		return 0;
	if (!holding_is_nested_git(tree->plan, path))
		TRY(repair_pin_above(capturer->repairer, path, S_ISDIR(status.stx_mode)));
	const bool is_own_link = S_ISLNK(status.stx_mode);
	int number =
		tree->plan->holds && !is_own_link ? holding_add_view(capturer->holding, path) : -1;
	return number < 0 ? cover_read_only(fd, path) : cover_hold(tree, fd, (size_t)number, path);
}

/* Whatever has taken a path's place meanwhile is the subject of an event still to be read. */
static int attach_all(void *context)
{
	const struct attach_order *order = context;

	list_each(path, order->paths) {
		int r = attach_one(order->capturer, *path);
		TRY(r == -ELOOP ? 0 : unless_vanished(r));
	}
	return 0;
}

static int attach(struct capturer *capturer, const string_list *paths)
{
	struct attach_order order = { .capturer = capturer, .paths = paths };

	return paths->count ? repair_enter(capturer->repairer, attach_all, &order) : 0;
}

int capture_attach(struct capturer *capturer, const char *path)
{
	return attach(capturer, &(string_list){ .items = &path, .count = 1 });
}

void capture_expose(struct capturer *capturer, const char *path)
{
	if (!string_list_has(&capturer->exposed, path))
		list_push(&capturer->arena, &capturer->exposed,
			  arena_strdup(&capturer->arena, path));
}

const char *capture_exposed_at(const struct capturer *capturer, const char *path)
{
	list_each(exposed, &capturer->exposed)
		if (path_below(path, *exposed))
			return *exposed;
	return NULL;
}

int capture_replace(struct capturer *capturer, const char *path, bool is_directory)
{
	if (!capturer->repairer->tree.plan->holds)
		return 0;
	reservations_add(&capturer->arena, &capturer->reservations, path, is_directory);
	capture_expose(capturer, path);
	return capture_attach(capturer, path);
}

/* A config that git wrote before its view was in place lacks the settings that are held already. */
static int hold_found(const struct held_store *store, const char *path, struct held_content found)
{
	auto_arena struct arena arena = { 0 };
	struct held_content old, held;

	if (git_is_config(path) && S_ISREG(found.mode) &&
	    TRY(held_read(&arena, store, HELD_NEW, path, &held)) && S_ISREG(held.mode) &&
	    TRY(held_read(&arena, store, HELD_OLD, path, &old)) &&
	    git_config_merge(&arena, old.bytes, found.bytes, &held.bytes))
		found.bytes = held.bytes;
	return held_write(store, HELD_NEW, path, &found);
}

static int take_file(const struct held_store *store, const char *from, const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct held_content content;

	if (held_is_being_written(store, HELD_HOST, from))
		return fail(ETXTBSY, "%s is still being written", path);
	if (!TRY(held_read(&arena, store, HELD_HOST, from, &content)))
		return fail(EINVAL, "%s is no ordinary file, or has been moved", path);
	TRY(held_begin(store, path));
	return hold_found(store, path, content);
}

static int take(struct arena *arena, struct capturer *capturer, const char *path, const char *aside,
		string_list *taken)
{
	const struct held_store *store = &capturer->holding->store;
	string_list files = { 0 };

	TRY(held_list_on_host(arena, store, aside, &files));
	list_each(file, &files) {
		const char *target = path_join(arena, path, *file);
		holding_note(capturer->holding, target);
		author_forget(&capturer->authors, target);
		TRY(take_file(store, path_join(arena, aside, *file), target));
		list_push(arena, taken, target);
	}
	auto_close int parent_fd =
		TRY(held_open(store, HELD_HOST, path_parent(arena, aside), O_PATH));
	return file_remove_tree(parent_fd, path_name(aside));
}

int capture_take(struct arena *arena, struct capturer *capturer, const char *path,
		 const char *aside, string_list *taken)
{
	int r = take(arena, capturer, path, aside, taken);

	if (r == -ETXTBSY)
		list_push(&capturer->arena, &capturer->unfinished,
			  { .key = arena_strdup(&capturer->arena, path),
			    .value = arena_strdup(&capturer->arena, aside) });
	return r;
}

static bool is_holding(const struct capturer *capturer)
{
	return capturer->holding && capturer->holding->plan;
}

bool capture_was_still(struct capturer *capturer, const char *path)
{
	return is_holding(capturer) &&
	       author_was_still(&capturer->authors, capturer->holding, path);
}

void capture_catch_up(struct capturer *capturer, int64_t *due_ms)
{
	if (!is_holding(capturer))
		return;
	author_remember(&capturer->authors, capturer->holding);
	stillness_catch_up(&capturer->authors.stillness, capturer->authors.tree, due_ms);
}

bool capture_is_hosts(struct capturer *capturer, const char *path)
{
	auto_arena struct arena arena = { 0 };
	string_list files = { 0 };

	if (!is_holding(capturer) ||
	    held_list_on_host(&arena, &capturer->holding->store, path, &files) < 0)
		return false;
	list_each(file, &files)
		if (!author_is_host(&capturer->authors, capturer->holding,
				    path_join(&arena, path, *file)))
			return false;
	return files.count > 0;
}

/* Returns whether there was anything to take. The host gets back what it last had of its own. */
static int take_file_again(struct capturer *capturer, const char *path, bool is_mounted_on)
{
	auto_arena struct arena arena = { 0 };
	const struct held_store *store = &capturer->holding->store;
	const struct deny_tree host = { .plan = capturer->holding->plan, .root_fd = TREE_ON_HOST };
	struct held_content found;

	if (!TRY(held_read(&arena, store, HELD_HOST, path, &found)))
		return false;
	const struct content_verdict verdict = content_check(&arena, &host, path, found.mode, true);
	if (verdict.result == CONTENT_HARMLESS || verdict.result == CONTENT_INERT ||
	    author_is_host(&capturer->authors, capturer->holding, path))
		return false;
	struct held_content own =
		author_last_own(&arena, &capturer->authors, capturer->holding, path);
	if (verdict.harmless_part.size)
		own = (struct held_content){ .mode = found.mode, .bytes = verdict.harmless_part };
	holding_note(capturer->holding, path);
	TRY(hold_found(store, path, found));
	TRY(held_write(store, HELD_OLD, path, &own));
	if (own.mode || !is_mounted_on)
		return held_write(store, HELD_HOST, path, &own) ?: true;
	own.mode = S_IFREG | S_ISVTX | 0644;
	TRY(held_write(store, HELD_HOST, path, &own));
	reservations_add(&capturer->arena, &capturer->reservations, path, false);
	return true;
}

int capture_take_again(struct arena *arena, struct capturer *capturer, const char *exposed,
		       string_list *taken)
{
	string_list files = { 0 };

	TRY(held_list_on_host(arena, &capturer->holding->store, exposed, &files));
	list_each(file, &files) {
		const char *path = path_join(arena, exposed, *file);
		if (TRY(take_file_again(capturer, path, !**file)))
			list_push(arena, taken, path);
	}
	return 0;
}

int capture_conclude(struct arena *arena, struct capturer *capturer, string_list *waiting)
{
	const pair_list unfinished = capturer->unfinished;

	capturer->unfinished = (pair_list){ 0 };
	list_each(each, &unfinished)
		capture_take(arena, capturer, each->key, each->value, &(string_list){ 0 });
	return capturer->holding ? holding_conclude(arena, capturer->holding, waiting) : 0;
}

int capture_resume(struct capturer *capturer)
{
	auto_arena struct arena arena = { 0 };
	const struct deny_plan *plan = capturer->repairer->tree.plan;
	reservation_list wanted = { 0 };
	string_list paths = { 0 };

	TRY(reservations_hold(&capturer->arena, plan, &capturer->reservations));
	if (plan->holds)
		reservations_for_held(&arena, plan, &capturer->holding->store, &wanted);
	list_each(each, &wanted)
		reservations_add(&capturer->arena, &capturer->reservations, each->path,
				 each->is_directory);
	list_each(each, &capturer->reservations)
		list_push(&arena, &paths, each->path);
	return attach(capturer, &paths);
}

void capture_pause(struct capturer *capturer, bool is_ending)
{
	reservations_release(&capturer->reservations, is_ending);
	arena_release(&capturer->arena);
	capturer->arena = (struct arena){ 0 };
	capturer->reservations = (reservation_list){ 0 };
	capturer->exposed = (string_list){ 0 };
	capturer->unfinished = (pair_list){ 0 };
}
