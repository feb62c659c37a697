/* Running a program for its output. Safe on any thread. */
#pragma once

#include "base/file.h"

struct capture {
	string_list words;
	const char *cwd;
	size_t limit;	     /* of a longer output, the start and the end are kept */
	int64_t deadline_ms; /* by clock_ms() */
	int stop_fd;	     /* becomes readable to end the program early; or -1 */
};

/* Appends its arguments to a command line. */
#define push_words(arena, list, ...) \
	words_append(arena, list, (const char *const[]){ __VA_ARGS__, NULL })
void words_append(struct arena *arena, string_list *list, const char *const *words);

struct captured {
	const char *output; /* stdout and stderr, as valid UTF-8 */
	int status;	    /* as a shell gives it */
	bool was_ended;	    /* by the deadline or by `stop_fd` */
};

/* The program reads /dev/null, and ends if the calling thread does. */
int capture_run(struct arena *arena, const struct capture *capture, struct captured *result);
