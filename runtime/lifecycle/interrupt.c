#include "lifecycle/interrupt.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#define GRACE_MS 1000

static const int stopping[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

void interrupt_add_signals(sigset_t *signals)
{
	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++)
		sigaddset(signals, stopping[i]);
}

/* A blocked signal is queued even if the caller ignores it, as nohup(1) does. */
static int find_pending(void)
{
	struct sigaction action;
	sigset_t pending;

	if (sigpending(&pending) < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++)
		if (sigismember(&pending, stopping[i]) &&
		    sigaction(stopping[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			return stopping[i];
	return 0;
}

int interrupt_check(int64_t *deadline_ms)
{
	int number = find_pending();
	sigset_t taken;

	if (number && !*deadline_ms)
		*deadline_ms = clock_ms() + GRACE_MS;
	if (!number || clock_ms() < *deadline_ms)
		return 0;
	sigemptyset(&taken);
	sigaddset(&taken, number);
	sigtimedwait(&taken, NULL, &(struct timespec){ 0 });
	return fail(EINTR, "interrupted by SIG%s", sigabbrev_np(number));
}

int interrupt_poll(struct pollfd *events, nfds_t count)
{
	for (int64_t deadline_ms = 0;;) {
		long ready = TEMP_FAILURE_RETRY(poll(events, count, INTERRUPT_TICK_MS));
		if (ready != 0)
			return ready < 0 ? fail_errno("wait for the container") : 0;
		TRY(interrupt_check(&deadline_ms));
	}
}
