#include "egress/socks.h"

#include <string.h>

#include "base/error.h"

enum {
	TYPE_IPV4 = 1,
	TYPE_NAME = 3,
	TYPE_IPV6 = 4
};

ssize_t socks_greeting_parse(const uint8_t *bytes, size_t size, uint8_t *method)
{
	if (size < 2 || size < 2U + bytes[1])
		return 0;
	bool offered = memchr(bytes + 2, SOCKS_NO_AUTHENTICATION, bytes[1]);
	*method = offered ? SOCKS_NO_AUTHENTICATION : SOCKS_NO_METHOD;
	return 2 + bytes[1];
}

ssize_t socks_message_parse(const uint8_t *bytes, size_t size, struct socks_message *message)
{
	if (size < 5)
		return 0;
	if (bytes[0] != SOCKS_VERSION)
		return fail(EPROTO, "expected SOCKS5");
	uint8_t type = bytes[3];
	if (type != TYPE_IPV4 && type != TYPE_NAME && type != TYPE_IPV6)
		return fail(EAFNOSUPPORT, "SOCKS has no address type %u", type);
	const uint8_t *host = bytes + (type == TYPE_NAME ? 5 : 4);
	size_t length = type == TYPE_NAME ? bytes[4] : type == TYPE_IPV4 ? 4 : 16;
	size_t total = (size_t)(host - bytes) + length + 2;
	if (size < total)
		return 0;

	*message = (struct socks_message){ .code = bytes[1] };
	if (type == TYPE_IPV4)
		message->endpoint.address = address_from_ipv4(host);
	else if (type == TYPE_IPV6)
		memcpy(&message->endpoint.address, host, length);
	else if (!host_parse((const char *)host, length, &message->endpoint))
		return fail(EINVAL, "the host's name is malformed");
	message->endpoint.port = (uint16_t)(host[length] << 8 | host[length + 1]);
	return (ssize_t)total;
}

size_t socks_message_format(const struct socks_message *message,
			    uint8_t bytes[static SOCKS_MESSAGE_MAX])
{
	const struct endpoint *endpoint = &message->endpoint;
	size_t length = strlen(endpoint->name);
	uint8_t *end = mempcpy(bytes, (uint8_t[]){ SOCKS_VERSION, message->code, 0 }, 3);

	if (length > 0) {
		*end++ = TYPE_NAME;
		*end++ = (uint8_t)length;
		end = mempcpy(end, endpoint->name, length);
	} else if (address_is_ipv4(&endpoint->address)) {
		*end++ = TYPE_IPV4;
		end = mempcpy(end, endpoint->address.bytes + 12, 4);
	} else {
		*end++ = TYPE_IPV6;
		end = mempcpy(end, endpoint->address.bytes, 16);
	}
	*end++ = (uint8_t)(endpoint->port >> 8);
	*end++ = (uint8_t)endpoint->port;
	return (size_t)(end - bytes);
}

uint8_t socks_outcome(int result)
{
	/* An errno's place is its outcome. 1 is the failure that has no other. */
	static const int causes[] = { 0,	   EIO,		 EACCES,
				      ENETUNREACH, EHOSTUNREACH, ECONNREFUSED,
				      ETIMEDOUT,   EOPNOTSUPP,	 EAFNOSUPPORT };

	for (size_t outcome = 0; outcome < ARRAY_SIZE(causes); outcome++)
		if (causes[outcome] == -result)
			return (uint8_t)outcome;
	return 1;
}
