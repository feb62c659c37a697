/* A request that is passed on must mean to the next hop what it meant to the proxy. */
#include "egress/http.h"

#include <assert.h>
#include <string.h>

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_request(struct arena *arena, const char *bytes, size_t size)
{
	struct http_request request, again;

	ssize_t head = http_request_parse(arena, bytes, size, &request);
	if (head <= 0 || request.tunnel)
		return;
	const char *sent = http_request_format(arena, &request, "");
	if (strlen(sent) < HTTP_HEAD_MAX) {
		assert(http_request_parse(arena, sent, strlen(sent), &again) ==
		       (ssize_t)strlen(sent));
		assert(memcmp(&request.target, &again.target, sizeof(again.target)) == 0);
		assert(request.body.state == again.body.state);
		assert(request.body.remaining == again.body.remaining);
	}
	assert(http_body_scan(&request.body, bytes + head, size - (size_t)head) <=
	       (ssize_t)size - head);
}

static void check_response(const char *bytes, size_t size)
{
	unsigned status, again;

	ssize_t head = http_response_parse(bytes, size, &status);
	if (head <= 0 || size + strlen(HTTP_CLOSE_FIELD) >= HTTP_HEAD_MAX)
		return;
	auto_free char *copy = malloc(size + strlen(HTTP_CLOSE_FIELD));
	assert(copy);
	size_t changed = http_response_close(memcpy(copy, bytes, size), (size_t)head, size);
	assert(changed - (size_t)http_response_parse(copy, changed, &again) == size - (size_t)head);
	assert(status == again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };

	check_request(&arena, (const char *)data, size);
	check_response((const char *)data, size);
	return 0;
}
