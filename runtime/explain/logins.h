/* Explains the errors of git and ssh that name no file, though a denied key or login is the cause.
 */
#pragma once

#include "sandbox/host/host.h"
#include "spec/denial.h"

/* `errors` are those of a command that has failed. Returns whether it has reported anything. */
bool logins_explain(const struct sandbox *sandbox, struct bytes errors, denial_handler *report,
		    void *context);

/* Whether the command can sign or log in without seeing a key. */
bool logins_are_lent(const struct sandbox *sandbox);

/* Whether git, ssh or gpg looks at this path on its way to signing or logging in. */
bool logins_has_file(const struct sandbox *sandbox, const char *path);
