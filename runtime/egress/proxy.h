/* What the threads of one container's proxy share. It lasts as long as the keeper. */
#pragma once

#include "egress/catcher.h"
#include "egress/dns.h"
#include "egress/inside.h"
#include "egress/resolver.h"
#include "egress/upstream.h"

/* A connection, and the thread that serves it. */
struct session {
	struct proxy *proxy;
	void (*serve)(struct session *session);
	int fd;			       /* the client's, or -1 while it is only a `syn` */
	struct syn syn;		       /* zero if it came to a listener */
	const struct forward *forward; /* if that listener is one */
	struct session *previous, *next;
};

struct proxy {
	/* Constant once there are sessions: */
	struct arena arena;
	struct network_rules rules;
	struct upstream upstream;
	struct catcher catcher;
	int stop_fd;

	struct dns dns;
	struct resolver resolver;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t session_ended;
	struct session *sessions;
	int session_count, lookup_count;
	int session_limit; /* 0 until the first */
	denial_handler *report;
	void *context;
};

/* Takes over `catcher_fd`. The rules are the caller's to fill in. */
struct proxy *proxy_new(int catcher_fd, int stop_fd, denial_handler *report, void *context);

/* Raises the limit on descriptors as far as it goes, and sets `session_limit`. */
void proxy_claim_descriptors(struct proxy *proxy);

/* Waits for the sessions that can still have data to pass on. No denial is reported afterwards. */
void proxy_await(struct proxy *proxy, int milliseconds);

/* Serves a copy of `session` on a new thread, or turns its client away if there are too many. */
void proxy_start_session(const struct session *session);

/* Brackets a lookup: nothing can interrupt one, so proxy_await() does not wait for it. */
void proxy_count_lookups(struct proxy *proxy, int change);

/* Reports a denial, and fails with its sentence and -EACCES. */
int proxy_deny(struct proxy *proxy, const struct denial *denial);
