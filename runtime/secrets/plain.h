/* Which values of a tool's settings are plainly no secret. It goes by known names, and by form. */
#pragma once

#include "secrets/hider.h"

/* The value without the spaces and the quotes around it. */
const char *plain_unwrap(struct arena *arena, const char *value, const char *end);

/* Nothing, a switch, or the name of a variable that holds the secret. */
bool plain_is_harmless(const char *value, const char *end);

/* Whether a dotenv file would show the value, or the setting is known to take free text. */
bool plain_shows(const struct hider *hider, const char *name, const char *value);

/*
 * Whether a setting that is named after a secret gives only its place, kind or library's version.
 */
bool plain_is_mention(const char *name, size_t length, const char *value, const char *end);

/*
 * For a repository's config, where any tool keeps its branches and choices, and which can take no
 * placeholder: `value` without the words that are long, or that mix letters of several kinds.
 */
const char *plain_words(struct arena *arena, const char *value);

/* Hides each value that does not show, in any format of lines. */
const char *plain_settings(struct hider *hider, const char *text);
