/*
 * Changes to a JSON file that a person keeps. Each returns the whole new text, in which comments,
 * order and spacing are as they were. The values are those that json_parse() made of `text`.
 */
#pragma once

#include "spec/json.h"

/* Appends `added` to an array, or under `key` to an object. */
struct bytes json_edit_append(struct arena *arena, struct bytes text, const struct json *container,
			      const char *key, const struct json *added);

struct bytes json_edit_replace(struct arena *arena, struct bytes text, const struct json *value,
			       const struct json *replacement);

/* Takes an item out of its array. */
struct bytes json_edit_remove(struct arena *arena, struct bytes text, const struct json *item);
