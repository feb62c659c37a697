/*
 * Finds what the sandbox caused in a command's output. A line counts only if it names an
 * error and a path, the sandbox gives that error for that path, and the host would not.
 */
#pragma once

#include "base/map.h"
#include "explain/error_line.h"
#include "explain/verdict.h"

/* Set the first five members, and zero the rest. */
struct diagnosis {
	const struct sandbox *sandbox;
	const struct sandbox_plan *plan; /* if NULL, nothing is reported and `needs_plan` is set */
	denial_handler *report;		 /* may hear of one denial many times */
	void *context;
	bool skips_absence; /* commands that succeed often say that a file is not there */

	bool needs_plan;		 /* a line could not be judged without one */
	char line[ERROR_LINE_BYTES_MAX]; /* the rest of a longer one is dropped */
	size_t length, carried;
	bool in_escape;
	char directory[PATH_MAX]; /* that make has entered */
	struct map matches;	  /* of the plan, by their last names */
};

/* Takes output in pieces of any size. */
void diagnosis_feed(struct diagnosis *self, const char *bytes, size_t size);

/* Ends the line that was left open. */
void diagnosis_flush(struct diagnosis *self);

void diagnosis_release(struct diagnosis *self);
