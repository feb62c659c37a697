/* Whether a command may run with the grants that an agent asks for. docs/reviewer.md. */
#pragma once

#include "base/shell.h"
#include "hooks/review/grants.h"

#define REVIEW_GRANTS_MAX 100U

/* From the mildest to the strictest. */
enum verdict {
	VERDICT_ALLOW,
	VERDICT_ASK,
	VERDICT_BLOCK,
};

extern const struct json_type verdict_json;

struct review_request {
	const char *command;
	const char *cwd;	  /* NULL is the current directory */
	const char *workspace;	  /* NULL is `cwd` */
	const char *user_request; /* may be NULL */
	struct grants grants;
	LIST(struct grants) standing; /* what the command gets anyway, by approvals that last */
	bool insists;		      /* the agent has been blocked, and wants the user asked */
	const char
		*remember; /* the agent wants the grants kept, for the "session" or the "project" */
	string_list narrowing; /* more options for the sandbox of the model's tools */
};

struct review {
	enum verdict verdict;
	const char *reason;
	const char *decider;  /* "block rule", "allowlist", "sandbox", "model", "built-in rules" */
	struct grants grants; /* never more than the request's; none with a block */
	bool can_insist;      /* on this block, to have the user asked */
};

/* A failure is a fault in the request or in a file of rules. The command must not run then. */
int review_decide(struct arena *arena, const struct review_request *request, struct review *review);

/* `path` made absolute, and without links. */
int review_find_directory(struct arena *arena, const char *path, const char **found);
