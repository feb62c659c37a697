/* What the built-in rules can tell from plain text, with no model. Case is ignored. */
#pragma once

#include "base/arena.h"

/*
 * Whether the user's request has this word, host or path, whole, and never after a "not" or the
 * like in the same clause. `request` may be NULL.
 */
bool request_names(const char *request, const char *name);

/* The same for any of `names`, which commas separate. */
bool request_names_any(const char *request, const char *names);

/* Whether a run of letters in `text`, which may be NULL, is among the lower-case `words`. */
bool text_has_word(const char *text, const char *words);
