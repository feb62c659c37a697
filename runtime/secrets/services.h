/* Presets for --secret: where a service's token is kept, and which hosts take it. */
#pragma once

#include "spec/policy.h"

/* Each list has spaces between its items, and may be NULL. */
struct service {
	const char *name;
	const char *variables;	 /* each is bound if it is set */
	const char *command;	 /* gives the first of them, if none is */
	const char *prefix;	 /* of what that command prints */
	const char *npm_setting; /* gives it too, in ~/.npmrc, and is how npm takes it */
	/* Names the directory of a client that keeps its login there, and fails if it is denied. */
	const char *directory_variable;
	const char *hosts;
	const char
		*other_hosts; /* are allowed, and get no secret: downloads are redirected there */

	/* Of a forge. */
	const char *git_host, *git_user;
	const char *read_rules; /* separated by commas */
};

/* `name` is "@NAME", and for a forge may go on with ":read" or ":push=REPOSITORY". */
int service_find(struct arena *arena, const char *name, const struct service **service);

/* Adds the hosts and the request rules that a layer's secrets stand for to its network policy. */
int services_imply(struct arena *arena, struct policy *policy);

/* The hosts that get the secret of this rule. `service` is its preset, or NULL. */
rule_list service_hosts(struct arena *arena, const struct secret_rule *rule,
			const struct service *service);

/* The service that has this among its variables, or NULL. */
const struct service *service_of_variable(const char *name);
