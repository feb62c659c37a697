/* What takes the place of the secrets in one settings file, and the record of that. */
#pragma once

#include "secrets/redact.h"

struct hider {
	struct arena *arena;
	const struct redaction_terms *terms;
	struct redacted_settings *result;
	string_list issued; /* a later pass must not take these placeholders for secrets */
	bool found, is_lost;
};

/* The placeholder for this value of the setting `name`, or "" if the terms allow none. */
const char *hider_hide(struct hider *self, const char *name, const char *secret);

/*
 * For a login that a tool sends unasked. A registry would refuse a placeholder even its public
 * packages, so this is "" unless the secret, or the variable in "${NAME}", is bound to hosts.
 */
const char *hider_login(struct hider *self, const char *login);
