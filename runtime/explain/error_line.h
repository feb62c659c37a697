/*
 * A line in which a tool says that a file call failed: the error, and the words that may name the
 * file. This is text alone. Whether the sandbox was the cause is for diagnosis.h to say.
 */
#pragma once

#include "base/arena.h"
#include "base/file.h"

#define ERROR_LINE_BYTES_MAX 8192

struct mention {
	const char *text;
	bool is_surely_path; /* otherwise it counts only if such a file exists */
};

struct error_line {
	int error;					    /* EACCES, EROFS, EBUSY or ENOENT */
	bool writes, replaces, names_directory, names_file; /* by the line's wording */
	LIST(struct mention) mentions;			    /* the likeliest first, and few */
};

/* False if the line names none of those errors, in English or in the user's language. */
bool error_line_parse(struct arena *arena, const char *line, struct error_line *error_line);

/* A quick test of much output, ten times as fast as its lines: false if only ENOENT can be in it.
 */
bool error_line_may_refuse(struct bytes output);
