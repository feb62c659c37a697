/* A SOCKS5 target must be the same host when it is written again, as bytes or as text. */
#include "egress/socks.h"

#include <assert.h>

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct socks_message message, again;
	uint8_t bytes[SOCKS_MESSAGE_MAX], method;
	char text[ENDPOINT_TEXT_SIZE], text_again[ENDPOINT_TEXT_SIZE];

	assert(socks_greeting_parse(data, size, &method) <= (ssize_t)size);
	if (socks_message_parse(data, size, &message) <= 0)
		return 0;
	endpoint_text(&message.endpoint, text);
	assert(socks_message_parse(bytes, socks_message_format(&message, bytes), &again) > 0);
	assert(text_equal(text, endpoint_text(&again.endpoint, text_again)));
	assert(endpoint_parse(text, strlen(text), &again.endpoint));
	assert(text_equal(text, endpoint_text(&again.endpoint, text_again)));
	return 0;
}
