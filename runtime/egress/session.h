/* The ways in which a connection arrives. Each serves one to its end, and closes it. */
#pragma once

#include "egress/proxy.h"

/* On the proxy's port: HTTP, CONNECT or SOCKS5. */
void session_proxied(struct session *session);

/* From a client that knows of no proxy. */
void session_caught(struct session *session);

/* On a forwarded port, of either side. */
void session_forwarded(struct session *session);
