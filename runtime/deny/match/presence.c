#include "deny/match/presence.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/fd.h"
#include "deny/match/rules.h"

static int open_workspace(const struct deny_rules *rules)
{
	const char *path = rules->workspace_on_host;

	return path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

int presence_announce(const struct deny_plan *plan)
{
	const struct deny_rules *rules = plan->rules;
	/* The clock that stamps files is coarse, but what this plan read is known to be older. */
	struct flock lock = {
		.l_type = F_RDLCK,
		.l_start = MAX(clock_ns(CLOCK_REALTIME_COARSE), rules->newest_ignore_ns + 1),
		.l_len = 1,
	};

	if (!rules->workspace || !deny_source_of(plan, rules->workspace)->writable)
		return -1;
	auto_close int fd = open_workspace(rules);
	return fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) == 0 ? fd_take(&fd) : -1;
}

/* To close it would not be enough: threads and processes may have copies. */
void presence_withdraw(int fd)
{
	if (fd >= 0)
		fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
}

bool presence_predates(const struct deny_rules *rules, int64_t ctime_ns)
{
	struct flock lock = { .l_type = F_WRLCK, .l_len = MAX(ctime_ns, 0) + 1 };
	auto_close int fd = open_workspace(rules);

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
