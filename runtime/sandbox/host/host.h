/* A sandbox on the host's own tools: from a request to the config that a bundle would give. */
#pragma once

#include "sandbox/host/tree.h"
#include "sandbox/request.h"

struct sandbox {
	struct config config; /* for sandbox_plan(), or for deny_plan() to look without running */
	struct policy policy; /* the merged layers, as written; the patterns are in config.agent */
	struct policy administrators; /* that layer alone; zeroed if there is none */
	region_list regions;   /* for tree_find(): what is writable, read-only or hidden, and why */
	const char *home;      /* without links; may be NULL */
	struct bytes identity; /* of a kept sandbox: equal for two requests with equal policies */
	string_list removed_variables; /* the names of the caller's secrets */
	string_list notices;	       /* for the user, one line each */
	struct builder *unfinished;
};

/*
 * Reads every layer of policy. Changes nothing but paddock's own directories. If the merged type
 * is POLICY_INSECURE_NONE, the config is still that of a sandbox, which nobody is to enforce.
 */
int sandbox_configure(struct arena *arena, const struct sandbox_request *request,
		      struct sandbox *sandbox);

/*
 * For a kept sandbox, sandbox_configure() stops at what joining one needs. This adds the rest of
 * the rules and files, and must come before a plan. Can be repeated.
 */
int sandbox_finish(struct sandbox *sandbox);

/* The workspace that `asked` names, or the current directory: absolute and without links. */
int sandbox_find_workspace(struct arena *arena, const char *asked, const char **workspace);
