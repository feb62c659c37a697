/*
 * A whole visit, in HTTP/1 with WebSockets or in HTTP/2, with request rules, GraphQL and AWS's
 * signatures. The input is what the client and the server send in turns, with TURN between those.
 * The client never gets the secret. In HTTP/1 the server gets whole requests that the rules allow,
 * with the secret in no path and no body, so none is smuggled.
 */
#include "egress/inspect/visit.h"
#include "fuzz.h"

#define TURN "\n--\n"
#define SECRET "the/real+secret"
#define PLACEHOLDER "c0ffee0c0ffee0c"

static struct bytes turns;
static struct buffer to_client, to_server;
static bool is_known; /* the client has sent the secret itself, and a refusal may quote that */

static bool has_secret(const char *bytes, size_t size)
{
	return size && memmem(bytes, size, SECRET, strlen(SECRET));
}

static bool drain(struct link *link, struct buffer *sent)
{
	const size_t size = link->out.size;

	buffer_add(sent, link->out.data, size);
	buffer_consume(&link->out, size);
	return size > 0;
}

/* Returns whether the visit goes on. */
static bool settle(struct visit *visit, visit_step *step, void *protocol)
{
	for (;;) {
		const int progress = step(protocol);
		bool has_sent = drain(&visit->client, &to_client);

		has_sent |= drain(&visit->server, &to_server);
		if (progress != VISIT_GOES_ON || !has_sent)
			return progress == VISIT_GOES_ON;
	}
}

int __wrap_visit_run(struct visit *visit, visit_step *step, void *protocol);

int __wrap_visit_run(struct visit *visit, visit_step *step, void *protocol)
{
	const char *at = turns.data, *end = at + turns.size;

	for (bool is_clients = true; at < end; is_clients = !is_clients) {
		const char *mark = memmem(at, (size_t)(end - at), TURN, strlen(TURN)) ?: end;
		is_known |= is_clients && has_secret(at, (size_t)(mark - at));
		buffer_add(is_clients ? &visit->client.in : &visit->server.in, at,
			   (size_t)(mark - at));
		if (!settle(visit, step, protocol))
			return 0;
		at = mark == end ? end : mark + strlen(TURN);
	}
	visit->client.has_ended = visit->server.has_ended = true;
	settle(visit, step, protocol);
	return 0;
}

static void check_requests(struct visit *visit)
{
	struct http_message request;

	while (to_server.size) {
		ssize_t head = http_message_parse_request(&visit->arena, to_server.data,
							  to_server.size, &request);
		assert(head > 0);
		assert(!request_ambiguity(&visit->arena, &request));
		assert(request_judge(&visit->arena, &visit->rules, &request) != REQUEST_REFUSED);
		if (http_field(&request.fields, "upgrade"))
			return;
		buffer_consume(&to_server, (size_t)head);
		ssize_t body = http_body_scan(&request.body, to_server.data, to_server.size);
		assert(body >= 0);
		assert(is_known ||
		       !(strstr(request.path, SECRET) || has_secret(to_server.data, (size_t)body)));
		buffer_consume(&to_server, (size_t)body);
	}
}

static void prepare(struct visit *visit, struct network_policy *policy)
{
	struct arena *arena = &visit->arena;
	rule_list rules = { 0 };

	assert(endpoint_parse("localhost:80", strlen("localhost:80"), &visit->target));
	list_push(arena, &rules, { .text = "* localhost/open/**", .source = "fuzz" });
	list_push(arena, &rules, { .text = "GRAPHQL-QUERY localhost/graphql", .source = "fuzz" });
	assert(request_rules_parse(arena, &rules, &visit->rules) == 0);
	list_push(arena, &policy->secrets,
		  { .name = "TOKEN", .placeholder = PLACEHOLDER, .value = SECRET });
	assert(values_hold(arena, policy, -1, &visit->secrets) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct visit visit = { .client.fd = -1, .server.fd = -1, .proxy_fd = -1 };
	struct network_policy policy = { 0 };

	assert(openssl.SHA256 || libraries_load() == 0);
	turns = input_of(&visit.arena, data, size);
	is_known = false;
	prepare(&visit, &policy);
	if (text_after(turns.data, "PRI * ")) {
		http2_serve(&visit);
	} else {
		http1_serve(&visit);
		check_requests(&visit);
	}
	assert(is_known || !has_secret(to_client.data, to_client.size));
	buffer_release(&to_client);
	buffer_release(&to_server);
	link_release(&visit.client);
	link_release(&visit.server);
	arena_release(&visit.secrets.items[0]->arena);
	arena_release(&visit.arena);
	return 0;
}
