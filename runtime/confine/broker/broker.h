/*
 * Keeps the host's Unix sockets from a sandbox, on kernels whose Landlock cannot. A seccomp filter
 * hands each connect(2) to the broker, which makes the connection itself if the socket is the
 * sandbox's own or is granted. Where no broker can run, the filter allows no Unix socket but a
 * pair.
 */
#pragma once

#include <linux/seccomp.h>

#include "confine/filter.h"
#include "spec/config.h"

struct broker {
	const struct config *config; /* NULL if Landlock does the work, or there is none to do */
	struct filter brokered, closed;
	uint64_t
		borrowed; /* the capabilities to lend until broker_start(); none if it cannot run */
	bool shares_listener;
	int channel_fd;
};

/* Whether this kernel leaves the work to a broker, which is one more task in the container. */
bool broker_is_needed(void);

/*
 * In the runtime, for a process that is to be kept from the host's sockets. A process can have only
 * one listener, so a `*profile` whose listener forwards calls is replaced by one that traps ours
 * too.
 */
int broker_prepare(struct arena *arena, const struct config *config,
		   const struct process_spec *process, struct broker *broker,
		   const struct seccomp_spec **profile);

/*
 * In the process, under all that is to confine the broker too: starts it, gives up the borrowed
 * capabilities, and loads the filter. A caller that `stays`, and so will not exec, gets a thread,
 * which in pid 1 nothing can signal. Any other gets a child that wait(2) does not show.
 */
int broker_start(struct broker *broker, bool stays);

/* Returns whether it takes the profile's listener. If so, `channel_fd` is for the forwarder. */
int broker_share(const struct broker *broker, int listener_fd);

/* For whoever reads a shared listener, from outside the container: the broker answers this call. */
int broker_forward(int channel_fd, const struct seccomp_notif *call);
