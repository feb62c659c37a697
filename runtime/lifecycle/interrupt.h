/*
 * Giving up a wait that may never end, such as for a hook, when the caller is told to stop. The
 * signals stay blocked, so that one which comes during a short wait is still there for the program.
 */
#pragma once

#include <poll.h>
#include <signal.h>
#include <stdint.h>

#define INTERRUPT_TICK_MS 10

/* Adds SIGHUP, SIGINT, SIGQUIT and SIGTERM. */
void interrupt_add_signals(sigset_t *signals);

/*
 * For each tick of a wait. Once such a signal has been pending for a second, takes it and fails.
 * `*deadline_ms` starts as 0.
 */
int interrupt_check(int64_t *deadline_ms);

/* poll(2), until something is ready or that fails. */
int interrupt_poll(struct pollfd *events, nfds_t count);
