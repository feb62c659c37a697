/* A ledger holds paths below the workspace, each with a NUL. */
#include "deny/watch/ledger.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "deny/match/digest.h"
#include "deny/match/rules.h"

#define LEDGER_MAX ((size_t)16 << 20)

void ledger_prepare(struct ledger *ledger, struct arena *arena, const struct deny_plan *plan)
{
	const struct deny_rules *rules = plan->rules;
	const char *top = rules->workspace_on_host;

	if (!top || !deny_source_of(plan, rules->workspace)->writable)
		return;
	ledger->directory = path_join(arena, place_runtime(arena), "@ledgers");
	ledger->prefix = arena_printf(arena, "%016" PRIx64 ".", digest_text(top, 1));
	ledger->workspace = rules->workspace;
}

static int begin(struct ledger *ledger)
{
	close(TRY(dir_open_private(ledger->directory)));
	snprintf(ledger->path, sizeof(ledger->path), "%s/%sXXXXXX", ledger->directory,
		 ledger->prefix);
	ledger->fd = mkostemp(ledger->path, O_CLOEXEC);
	ledger->is_open = ledger->fd >= 0;
	return !ledger->is_open || flock(ledger->fd, LOCK_EX) < 0 ? fail_errno("make a ledger") : 0;
}

void ledger_add(struct ledger *ledger, const char *path)
{
	const char *below = ledger->prefix ? path_below(path, ledger->workspace) : NULL;

	if (below && !ledger->is_open && begin(ledger) < 0)
		log_debug("%s", error_message());
	if (below && ledger->is_open)
		fd_write_all(ledger->fd, below, strlen(below) + 1);
}

void ledger_clear(struct ledger *ledger)
{
	if (!ledger->is_open)
		return;
	unlink(ledger->path);
	close(ledger->fd);
	ledger->is_open = false;
}

static int inherit(const struct ledger *ledger, int directory_fd, const char *name,
		   ledger_handler *handle, void *context)
{
	auto_arena struct arena arena = { 0 };
	struct stat status;
	struct bytes text;

	auto_close int fd =
		openat(directory_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	/* An empty one may be about to be locked. */
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &status) < 0 ||
	    status.st_uid != geteuid() || status.st_nlink == 0 ||
	    file_read_fd(&arena, fd, name, LEDGER_MAX, &text) < 0 || text.size == 0)
		return 0;
	for (const char *at = text.data; at < text.data + text.size; at += strlen(at) + 1)
		TRY(handle(path_join(&arena, ledger->workspace, at), timespec_ns(status.st_mtim),
			   context));
	unlinkat(directory_fd, name, 0);
	return 0;
}

int ledger_inherit(const struct ledger *ledger, ledger_handler *handle, void *context)
{
	auto_closedir DIR *dir = ledger->prefix ? opendir(ledger->directory) : NULL;

	for (const struct dirent *entry; dir && (entry = dir_next(dir));)
		if (text_after(entry->d_name, ledger->prefix))
			TRY(inherit(ledger, dirfd(dir), entry->d_name, handle, context));
	return 0;
}
