/*
 * Any text as a request rule, as the proxy's order to the inspector, and as a GraphQL request. A
 * rule for one method and one path allows that request, and nothing below it.
 */
#include "egress/handover.h"
#include "fuzz.h"

static void check_rule(struct arena *arena, const char *text)
{
	rule_list origins = { 0 };
	request_rule_list rules;

	list_push(arena, &origins, { .text = text, .source = "fuzz" });
	if (request_rules_parse(arena, &origins, &rules) < 0)
		return;
	const string_list words = text_split(arena, text, " ");
	struct http_message request = { .method = words.items[0],
					.path = strchr(words.items[1], '/') };
	assert(!request_ambiguity(arena, &request));
	if (strchr(request.method, '-') || strchr(request.path, '*') ||
	    strcasestr(request.path, "%2a"))
		return;
	assert(request_judge(arena, &rules, &request) == REQUEST_ALLOWED);
	request.path = arena_printf(arena, "%s/more", request.path);
	assert(request_judge(arena, &rules, &request) == REQUEST_REFUSED);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const struct bytes text = input_of(&arena, data, size);
	struct handover_order order;

	check_rule(&arena, text.data);
	if (handover_unpack(&arena, text, &order) == 0)
		assert(order.early.data + order.early.size == text.data + text.size);
	if (request_is_graphql_query(&arena, text))
		assert(!strstr(json_get_string(assert_json(&arena, text), "query"), " mutation{"));
	return 0;
}
