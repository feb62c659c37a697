#include "deny/watch/listening.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "deny/watch/open_in_tree.h"

struct listened_directory {
	const char *path;
	int watch;
	struct listened_directory *next_alias;
};

void listening_add(struct listening *listening, const struct deny_plan *plan, const char *path,
		   uint32_t events)
{
	auto_close int fd = open_on_host(plan, path, O_PATH | O_DIRECTORY);
	int watch = fd < 0 ? 0
			   : changes_watch_directory(&listening->changes, fd,
						     events | ARRIVALS | DEPARTURES);

	if (!watch)
		return;
	struct listened_directory *first = map_get(&listening->directories, &watch, sizeof(watch));
	for (const struct listened_directory *alias = first; alias; alias = alias->next_alias)
		if (text_equal(alias->path, path))
			return;
	struct listened_directory *added = arena_new(&listening->arena, struct listened_directory);
	*added = (struct listened_directory){ .path = arena_strdup(&listening->arena, path),
					      .watch = watch,
					      .next_alias = first };
	map_put(&listening->directories, &added->watch, sizeof(added->watch), added);
}

struct hearer {
	const struct listening *listening;
	listening_handler *handle;
	void *context;
};

static int take_event(void *context, int watch, uint32_t events, const char *name)
{
	const struct hearer *hearer = context;
	auto_arena struct arena arena = { 0 };

	if (events & IN_Q_OVERFLOW)
		hearer->handle(hearer->context, NULL, events);
	for (const struct listened_directory *directory =
		     map_get(&hearer->listening->directories, &watch, sizeof(watch));
	     directory && name; directory = directory->next_alias)
		hearer->handle(hearer->context, path_join(&arena, directory->path, name), events);
	return 0;
}

int listening_take(struct listening *listening, listening_handler *handle, void *context)
{
	struct hearer hearer = { .listening = listening, .handle = handle, .context = context };

	return changes_take(&listening->changes, take_event, &hearer);
}
