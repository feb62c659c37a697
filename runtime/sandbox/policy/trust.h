/*
 * The record of which workspace policy files the user has approved. An approval is of one content
 * at one path: a copy elsewhere, or any edit, is not approved.
 */
#pragma once

#include "base/file.h"

/* 1 if `content` is approved for the file at `path`, else 0. */
int trust_check(struct arena *arena, const char *path, struct bytes content);

/* Replaces what is approved for `path`. A NULL `content` revokes. Returns 1 if something was. */
int trust_set(struct arena *arena, const char *path, const char *content);

/* Every path with an approval. */
int trust_list(struct arena *arena, string_list *paths);
