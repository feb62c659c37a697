#include "base/spread.h"

#include <sched.h>
#include <stdbool.h>

struct processors {
	cpu_set_t allowed, others;
};

static bool find_others(struct processors *self)
{
	int own = sched_getcpu();

	if (own < 0 || sched_getaffinity(0, sizeof(self->allowed), &self->allowed) < 0)
		return false;
	self->others = self->allowed;
	CPU_CLR((size_t)own, &self->others);
	return CPU_COUNT(&self->others) > 0;
}

void spread_process(pid_t pid)
{
	struct processors sets;

	if (find_others(&sets) && sched_setaffinity(pid, sizeof(sets.others), &sets.others) == 0)
		sched_setaffinity(pid, sizeof(sets.allowed), &sets.allowed);
}

void spread_thread(pthread_t thread)
{
	struct processors sets;

	if (find_others(&sets) &&
	    pthread_setaffinity_np(thread, sizeof(sets.others), &sets.others) == 0)
		pthread_setaffinity_np(thread, sizeof(sets.allowed), &sets.allowed);
}
