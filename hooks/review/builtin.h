/*
 * The verdict when there is no model. Each grant that the rules know is fit for certain actions;
 * a command is allowed if all its actions are fit for all its grants.
 */
#pragma once

#include "hooks/review/review.h"

/*
 * Sets the verdict and the reason, and takes those that are not needed from the review's grants.
 * The request's directories are absolute, and without links.
 */
void builtin_judge(struct arena *arena, const struct review_request *request,
		   const struct script *script, struct review *review);
