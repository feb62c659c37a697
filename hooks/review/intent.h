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

/* Whether one of `names` comes after a "not" or the like. */
bool request_forbids_any(const char *request, const char *names);

/*
 * Whether the user tells the agent to do something: one of `verbs` stands where an order does, one
 * of `objects` follows it unless that is NULL, and no sentence forbids the same. Both are lists of
 * lower-case words. "Commit and push" orders a push; "why did the push fail?" does not.
 */
bool request_orders(const char *request, const char *verbs, const char *objects);

/* Whether a run of letters in `text`, which may be NULL, is among the lower-case `words`. */
bool text_has_word(const char *text, const char *words);
