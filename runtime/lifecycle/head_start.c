#include "lifecycle/head_start.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/libmount.h"

static int plan(void *context)
{
	struct head_start *self = context;
	const struct launch *launch = self->setup->launch;
	sigset_t none;

	/* Nothing needs undoing yet, and a first scan may be long: let Ctrl-C end the process. */
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	TRY(libmount_load()); /* its loader must have ended before the clone */
	TRY(launch->make_plan(launch->plan_context, &self->setup->plan));
	self->is_planned = true;
	return 0;
}

int head_start_begin(struct head_start *self, struct setup *setup)
{
	*self = (struct head_start){ .setup = setup, .runtime = getpid() };
	setup->rootfs.arena = &self->arena;
	setup->has_head_start = true;
	return thread_begin(&self->planner, plan, self);
}

int head_start_build(void *context)
{
	struct head_start *self = context;

	TRY(setup_run_ahead(self->setup));
	/* If the runtime is killed, its thread ends too, and that is no sign of a plan. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != self->runtime)
		return fail(ESRCH, "the runtime has gone");
	TRY(thread_join(&self->planner));
	return self->is_planned ? 0 : fail(ESRCH, "the runtime has gone");
}

int head_start_end(struct head_start *self, int result)
{
	int r = thread_join(&self->planner);

	self->setup->rootfs.arena = self->setup->arena;
	arena_adopt(self->setup->arena, &self->arena);
	return r < 0 ? r : result;
}
