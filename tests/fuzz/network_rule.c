/* Any text as a network rule, a target and a hosts file. A target, as a rule, allows itself. */
#include <assert.h>

#include "base/text.h"
#include "egress/hosts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	char *text = arena_copy(&arena, data, size);
	struct network_policy policy = { 0 };
	struct network_rules rules;
	struct endpoint target;

	list_push(&arena, &policy.allow, { text, "fuzz" });
	if (network_rules_parse(&arena, &policy, &rules) < 0)
		return 0;
	if (endpoint_parse(text, size, &target))
		assert(network_judge(&arena, &rules, &target).allowed);
	hosts_blank_names((struct bytes){ text, size }, &rules);
	return 0;
}
