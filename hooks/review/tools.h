/* What the model may look at: ReadFile, Grep, Glob and ListDir, each in a read-only sandbox. */
#pragma once

#include "hooks/review/review.h"

struct tool {
	const char *name, *description;
	const char *schema; /* JSON */
	/* Appends the command line that does it. */
	int (*command)(struct arena *arena, const struct json *input, string_list *words);
};

/* Ends with a zeroed entry. */
extern const struct tool model_tools[];

/* What to tell the model, also of a failure. `input` may be NULL. */
const char *tool_run(struct arena *arena, const struct review_request *request, const char *name,
		     const struct json *input, int64_t deadline_ms);
