/* Turns what masks have refused (DENIAL_MASKED) into denials, once the command has ended. */
#pragma once

#include "base/map.h"
#include "explain/verdict.h"

/* Empty when zeroed. */
struct masked_uses {
	struct arena arena;
	LIST(struct denial) uses;
	struct map paths;     /* of those */
	struct map explained; /* each that the output has named; with a slash, each above one */
	bool skips_logins;    /* the user has a way to log in that shows no key */
};

void masked_release(struct masked_uses *self);

void masked_hear(struct masked_uses *self, const struct denial *use);

/* For a denial that output shows: whether a mask would have told of it, and none has. */
bool masked_disproves(const struct masked_uses *self, const struct sandbox_plan *plan,
		      const struct denial *denial);

/* Output names a whole path and its use, where a masked directory hears only the first name. */
void masked_note_explained(struct masked_uses *self, const struct sandbox *sandbox,
			   const struct denial *denial);

/* Reports each use that would have worked on the host, and has not been explained. */
void masked_explain(const struct masked_uses *self, const struct sandbox_plan *plan,
		    denial_handler *report, void *context);
