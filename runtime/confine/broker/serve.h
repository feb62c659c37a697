/* The broker's life: answering the calls that filters_brokered() traps. */
#pragma once

#include "base/arena.h"

enum broker_message {
	BROKER_READY = 1, /* from the broker, which now has descriptors of its own */
	BROKER_LISTENER,  /* to it. If the channel closes instead, it is not wanted */
	BROKER_CALL,	  /* to it: a struct seccomp_notif, from the reader of a shared listener */
};

/*
 * Gives the calling thread a table of descriptors with only the channel in it, and serves until no
 * process has the filter. A failure before BROKER_READY is sent, and not returned.
 */
int serve_calls(const string_list *granted, int channel_fd, bool shares_listener);
