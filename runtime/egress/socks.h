/*
 * SOCKS5 (RFC 1928), without I/O. A parser returns the length that it took, 0 if it needs more
 * input, or a failure.
 */
#pragma once

#include <sys/types.h>

#include "egress/address.h"

#define SOCKS_VERSION 5
#define SOCKS_CONNECT 1
#define SOCKS_MESSAGE_MAX (7 + NAME_SIZE)

enum socks_method {
	SOCKS_NO_AUTHENTICATION = 0,
	SOCKS_PASSWORD = 2,
	SOCKS_NO_METHOD = 0xff,
};

/* A request and its reply have one shape. */
struct socks_message {
	uint8_t code; /* the command, or the outcome */
	struct endpoint endpoint;
};

/* `*method` is the one to answer with. */
ssize_t socks_greeting_parse(const uint8_t *bytes, size_t size, uint8_t *method);

ssize_t socks_message_parse(const uint8_t *bytes, size_t size, struct socks_message *message);
size_t socks_message_format(const struct socks_message *message,
			    uint8_t bytes[static SOCKS_MESSAGE_MAX]);

/* The outcome that stands for 0 or a negative errno. */
uint8_t socks_outcome(int result);
