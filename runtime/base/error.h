/*
 * The failure in flight. A function that fails records one message and returns a negative errno;
 * its callers pass that value up, adding context if they have any, and only the top of a process
 * prints. The record is per thread.
 *
 * A whole message reads "STEP: OPERATION: CAUSE; to fix: ADVICE".
 */
#pragma once

#include <errno.h>

#include "base/macro.h"

#define ERROR_MESSAGE_MAX 4096

PRINTF_LIKE(2, 3) void error_record(int cause, const char *format, ...);
PRINTF_LIKE(1, 2) void error_prefix(const char *format, ...);
PRINTF_LIKE(1, 2) void error_advise(const char *format, ...);

/* The last message that this thread recorded. */
const char *error_message(void);

/* `code`, of either sign, as a result that is certain to be negative. */
static inline int error_result(int code)
{
	if (code < 0)
		return code;
	return code > 0 ? -code : -EIO;
}

/* For work that goes on after a failure. The message on record is that of the last. */
static inline int last_failure(int so_far, int result)
{
	return result < 0 ? result : so_far;
}

/* Records the message as it stands, and yields -code. */
#define fail(code, ...) (error_record(0, __VA_ARGS__), error_result(code))

/* Records "MESSAGE: text of code", and yields -code. `code` may have either sign. */
#define fail_code(code, ...)                          \
	({                                            \
		int failure_ = error_result(code);    \
		error_record(-failure_, __VA_ARGS__); \
		failure_;                             \
	})

/* The same, for the call that has just set errno. */
#define fail_errno(...) fail_code(errno, __VA_ARGS__)

/* `result` comes first, since it may be the fail() that records the message. */
#define error_amend(name, result, amendment)     \
	({                                       \
		int name = error_result(result); \
		amendment;                       \
		name;                            \
	})

/* Puts "CONTEXT: " before the recorded message, and yields `result`. */
#define fail_within(result, ...) error_amend(within_, result, error_prefix(__VA_ARGS__))

/* Puts "; to fix: ADVICE" after the recorded message, and yields `result`. */
#define fail_advise(result, ...) error_amend(advised_, result, error_advise(__VA_ARGS__))

/* Yields the value of a call that follows this convention, or returns its failure. */
#define TRY(call)                            \
	({                                   \
		__auto_type tried_ = (call); \
		if (tried_ < 0)              \
			return (int)tried_;  \
		tried_;                      \
	})
