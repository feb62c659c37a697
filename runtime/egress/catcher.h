/*
 * Takes connections to any IPv4 address and port, with no netfilter, TUN device or listener.
 *
 * netlink_divert() brings a client's SYN back in through loopback. The kernel cannot refuse it,
 * because it will not send from an address that is not its own, and a raw socket sees it. The
 * keeper then either sends the refusal itself, or connects back to the client from the address
 * that was asked for: TCP's simultaneous open joins the two attempts into one connection.
 */
#pragma once

#include "egress/address.h"

/* As on the wire. */
struct syn {
	in_addr_t source, destination;
	in_port_t source_port, destination_port;
	uint32_t sequence;
};

/* Readies the raw socket. Until then it hears all TCP inside, so call this when it first does. */
int catcher_prepare(int catcher_fd);

enum catch {
	CATCH_NOTHING,
	CATCH_ATTEMPT, /* `syn` is for a foreign address, and awaits an answer */
	CATCH_REFUSAL, /* `syn` was a client's, for a closed port of its own loopback */
};

/* Reads an IPv4 packet from the raw socket. */
enum catch catcher_parse(const uint8_t *packet, size_t size, struct syn *syn);

struct endpoint syn_target(const struct syn *syn);

/* Makes the client's connect() fail with ECONNREFUSED. */
void catcher_refuse(int catcher_fd, const struct syn *syn);

/* Returns a socket whose connect() to the client is under way. */
int catcher_answer(int catcher_fd, const struct syn *syn);
