/* The files of command rules that apply to a workspace. Their format is spec/permissions.h. */
#pragma once

#include "spec/permissions.h"

/*
 * Joins the user's files and the workspace's. Of a workspace's file, only the block rules count
 * until it is trusted, and the model never does.
 */
int permissions_load(struct arena *arena, const char *workspace, struct permissions *all);

/* Trusts the workspace's files as they now are, and lists them. */
int permissions_trust(struct arena *arena, const char *workspace, string_list *paths);
