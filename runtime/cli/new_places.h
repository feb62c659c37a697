/*
 * A mount needs something to stand on, so to create a file takes a grant of its directory. In the
 * home itself that would be far too wide. There, --write of an absent name makes it first: a
 * directory if the option ends with a slash, and otherwise an empty file.
 */
#pragma once

#include "spec/policy.h"

struct new_places {
	string_list paths;
};

void new_places_make(struct arena *arena, const rule_list *writes, struct new_places *made);

/* Removes those that the command has not touched. */
void new_places_tidy(struct new_places *made);
