/*
 * The deny plan: which mounts keep a container from its denied and protected paths. It is pure
 * data, made on the host from the config and the tree, so that `plan`, `why` and the enforcer
 * cannot disagree. Paths are clean and absolute, inside the container unless named otherwise.
 */
#pragma once

#include "spec/config.h"

/* Every rule of a container, compiled: the config's, and those of the ignore files found. */
struct deny_rules;

struct deny_verdict {
	enum file_access access;
	const struct rule *rule; /* NULL if the access is ordinary */
	bool built_in;
};

/* Judges a path by name, with its ancestors, whether or not it exists. Safe from any thread. */
struct deny_verdict deny_judge(const struct deny_rules *rules, const char *path, bool is_directory);

/* An existing path that a rule covers. Nothing below a denied directory is listed. */
struct deny_match {
	const char *path;
	bool is_directory;
	struct deny_verdict verdict;
};

enum deny_mechanism {
	DENY_MASK,	  /* one mount that refuses everything */
	DENY_BLANK,	  /* the same, but reading as empty, as other runtimes mask a path */
	DENY_READ_ONLY,	  /* a read-only bind of the path on itself */
	DENY_PIN,	  /* a directory or link that must not be renamed or replaced */
	DENY_PLACEHOLDER, /* an absent directory, made empty and read-only */
	DENY_OVERLAY,	  /* a read-only subtree under a layer of masks */
	DENY_VIEW,	  /* a subtree served by the keeper, which refuses by name */
};

struct deny_mount {
	enum deny_mechanism mechanism;
	const char *path;
	const char *host_path;		  /* NULL if it is not on a file system of the host */
	const struct deny_match *matches; /* those that this mount answers for */
	size_t match_count;
	size_t ordinary_files; /* behind a view or an overlay */
};

struct deny_plan {
	const struct config *config;
	const struct deny_rules *rules;
	LIST(struct deny_mount) mounts; /* in the order in which to mount them */
	string_list notices;		/* for the user, one line each */
};

/* Changes nothing but the index, which is a cache. Threads that it starts have ended on return. */
int deny_plan(struct arena *arena, const struct config *config, struct deny_plan *plan);
