/*
 * One walk for all rules, from the container's root, into only the directories that a rule can
 * reach. It starts threads once the tree has proved big, and each holds a bounded number of
 * descriptors. A second walk of the same tree reads only where the rules have changed.
 */
#pragma once

#include "deny/scan/visit.h"

struct walk {
	struct visit_terms terms;
	struct arena *arena;
	struct directory *root;
	finding_list findings;	  /* of the last walk */
	struct index_usage usage; /* of all walks */
};

int walk_tree(struct walk *walk);
