/*
 * The refusals. Each function returns 0 if the rules allow the operation, and otherwise reports it
 * and returns -EACCES for what is denied or -EROFS for what is protected.
 */
#pragma once

#include "deny/view/server.h"

enum intent {
	INTENT_READ,
	INTENT_WRITE
};

/* The strictest verdict on any name by which we know the node, or by which it was opened. */
struct deny_verdict guard_verdict(const struct server *server, const struct node *node);

int guard_node(const struct server *server, const struct node *node, enum intent intent);

/* For making or removing `name` as a file of this type. */
int guard_name(const struct server *server, const struct node *directory, const char *name,
	       mode_t type);

/* One end of a rename. */
struct place {
	struct node *directory;
	const char *name;
	int fd; /* the real directory */
};

/* For moving a file of this type, and all that is below it. */
int guard_move(const struct server *server, const struct place *from, const struct place *to,
	       mode_t type);
