/*
 * Answers the proxy's questions about the command's new hosts (egress/asking.h). paddock-hook has
 * the reviewer and the user's answers, so it is run once for each host.
 */
#pragma once

#include "sandbox/sandbox.h"
#include "spec/denial.h"

/*
 * `session` is the agent's, whose prompts the reviewer is to see. With no `sandbox`, each further
 * question is refused, and the one that was set need not last any longer.
 */
void questions_set(const struct sandbox *sandbox, const char *session);

/* Takes the next question from the listener, and answers it on a thread of its own. */
void questions_take(int listener_fd);

/* Reports the hosts that were refused. The proxy's own report may have gone to another command. */
void questions_hand_over(denial_handler *report, void *context);
