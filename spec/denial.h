/* One thing that the sandbox refused, as a person reads it and as a report records it. */
#pragma once

#include "base/file.h"

/* As an operation: it was not refused, as a new file was opened before it had its mask. */
#define DENIAL_EXPOSED "exposed"
/* As an operation: the file `target` was read, with placeholders for the names in `source`. */
#define DENIAL_PLACEHOLDERS "placeholders"

/* As an operation: the write to `target` has succeeded, and the host has not got it. */
#define DENIAL_HELD "hold"

/*
 * As an operation: a mask has refused a use of the absolute path `target`, which the runtime is
 * yet to explain. `source` is one of the three that follow.
 */
#define DENIAL_MASKED "masked"
#define MASKED_READ "read"
#define MASKED_WRITE "write"
#define MASKED_NAME "name" /* in a masked directory, for any use of it or of what lies below it */

struct denial {
	const char *operation; /* "read", "write", "connect", ... */
	const char *target;
	const char *rule;     /* NULL if no rule is the cause: `source` then says what is */
	const char *source;   /* "built-in defaults", "FILE:LINE", "network is off", ... */
	const char *grant;    /* the narrowest options that allow it, or NULL if none can */
	const char *moved_to; /* where a file that should not have been made is kept, or NULL */
	/*
	 * It is no refusal but a use of the network, which is recorded and never shown: "connect"
	 * to HOST:PORT, or "send" of the secret that `target` names to the host in `source`.
	 */
	bool is_allowed;
	bool is_jobs; /* the refused call was a background job's, of a command that has ended */
	const char
		*notice; /* if set, nothing was refused, and this is for the user about `target` */
};

typedef void denial_handler(const struct denial *denial, void *context);

/* denied read .env (rule ".env", built-in defaults); to allow: --read .env */
const char *denial_sentence(struct arena *arena, const struct denial *denial);

/* One line of JSON, with its newline; and back. */
struct bytes denial_format(struct arena *arena, const struct denial *denial);
int denial_parse(struct arena *arena, struct bytes text, struct denial *denial);

/* For a document that holds denials: see spec/fields.h. */
extern const struct json_type denial_type;
