/* The verdict of a model. */
#pragma once

#include "hooks/review/review.h"

/* A harness's hook has this long, with time to spare. A longer `timeout` is cut to it. */
#define CLASSIFIER_TIMEOUT_MS_MAX 90000U

/* Sets the verdict and the reason, and may narrow the grants. Any failure gives VERDICT_ASK. */
void classifier_judge(struct arena *arena, const struct permissions *permissions,
		      const struct review_request *request, struct review *review);
