/*
 * A bounded look into the covered directories that the walk did not enter, for the files that may
 * have other names. It goes breadth first, so what lies near the top is always seen.
 */
#pragma once

#include "deny/scan/walk.h"

struct peeked {
	const struct listing *listing;
	struct ruling ruling;
};

struct peek {
	LIST(struct peeked) directories;
	finding_list links; /* in directories that a rule names by path, as dotfile managers make */
};

struct peek peek_into_covered(struct walk *walk);
