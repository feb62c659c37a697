/*
 * The first byte chooses a protocol, and each line after it is a reply of the model. Whatever those
 * say, its tools only read, and its verdict grants nothing that was not asked for.
 */
#include "agent.h"
#include "hooks/review/classifier.h"
#include "hooks/review/endpoint.h"
#include "hooks/review/protocol.h"

static const char *const *replies;

int __wrap_endpoint_post(struct arena *arena, const struct post *post, struct json **reply);

int __wrap_endpoint_post(struct arena *arena, const struct post *post, struct json **reply)
{
	assert(json_format(arena, post->body, JSON_ONE_LINE).size);
	if (!replies || !*replies)
		return fail(EIO, "no more replies");
	return json_parse_text(arena, "reply", *replies++, reply);
}

static void check_command(const string_list *words)
{
	const char *last = words->items[words->count - 1];

	assert(text_equal(words->items[0], PADDOCK) && text_equal(words->items[2], "--read-only"));
	assert(*last != '-' || text_equal(last, "-print"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct review_request request = { "make", "/ws", "/ws" };

	if (!size)
		return 0;
	struct model_settings model = { data[0] % 2, "http://model.invalid", "name" };
	list_push(&arena, &request.grants.hosts, "@npm");
	struct review review = { .grants = request.grants };

	replies = text_split(&arena, input_of(&arena, data + 1, size - 1).data, "\n").items;
	classifier_judge(&arena, &(struct permissions){ .model = &model }, &request, &review);
	assert(review.reason && !strchr(review.reason, '\033'));
	assert(grants_count(&review.grants) == string_list_has(&review.grants.hosts, "@npm"));
	assert(review.verdict != VERDICT_ALLOW || memmem(data, size, "allow", strlen("allow")) ||
	       memmem(data, size, "\\u", 2));
	return 0;
}
