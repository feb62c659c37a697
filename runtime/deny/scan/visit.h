/* One step of a walk: finds a directory's scope, gets its listing, and judges its entries. */
#pragma once

#include "deny/scan/tree.h"

/* What a walk leaves for the planner to follow up. */
struct finding {
	const char *path;
	struct match *match; /* for a link that is one */
	int error;	     /* for a directory that could not be looked into; 0 for a link */
};

typedef LIST(struct finding) finding_list;

/* The same for every thread of a walk. */
struct visit_terms {
	struct deny_rules *rules;
	const struct index *index;
	int64_t started_ns;   /* by the clock that stamps files, before anything was read */
	bool lists_for_paths; /* named paths are so many that their directories are listed */
	bool has_sole_user;   /* the container can enter nothing that the caller cannot */
};

/* One thread's. */
struct visitor {
	const struct visit_terms *terms;
	struct lister lister; /* its arena is for all that the visitor makes */
	finding_list findings;
	struct index_usage usage;
	size_t index_cursor;
};

/*
 * `parent_fd` is negative if the host does not have the parent. Returns 1 if the children are to
 * be visited, with `*fd` open on the directory if the host has it, and otherwise 0 or a failure.
 */
int visit(struct visitor *visitor, struct directory *directory, int parent_fd, int *fd);

/* Opens a directory by its whole path on the host. Returns -1 and sets errno, recording nothing. */
int directory_open(const struct directory *directory, int flags);
