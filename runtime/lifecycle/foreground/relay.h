/* Carries bytes between the caller's stdio and a foreground process's pty and pipes. */
#pragma once

#include <poll.h>

#include "lifecycle/streams.h"

#define RELAY_OUTPUTS 3
#define RELAY_EVENTS (RELAY_OUTPUTS + 1)

struct relay {
	struct streams *streams;
	const struct observer *observer;
	int master_fd;	  /* not owned; -1 without a pty, or once it has closed */
	bool wants_input; /* the process has the terminal */
	bool reads_input; /* and so, for now, do we */
	bool raw;	  /* the caller's terminal has our modes */
	char typed[4096]; /* read, and not yet taken by the pty */
	size_t typed_size;
	int write_error; /* the errno with which output was lost, other than to a reader that left
			  */
	int64_t line_open_since_ms; /* 0 if the error output is at the start of a line */
};

void relay_begin(struct relay *relay, struct streams *streams, const struct observer *observer,
		 int master_fd);

/* Takes the caller's terminal if the process wants it and we are in its foreground. */
void relay_take_terminal(struct relay *relay);

/* Gives the caller's terminal its own modes back. */
void relay_release_terminal(struct relay *relay);

void relay_copy_size(const struct relay *relay);

/* What to poll for, and acting on the answer. */
void relay_prepare(const struct relay *relay, struct pollfd events[static RELAY_EVENTS]);
void relay_act(struct relay *relay, const struct pollfd events[static RELAY_EVENTS]);

/* Passes on the output that has already been written. */
void relay_flush(struct relay *relay);
