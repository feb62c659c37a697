#include "egress/proxy.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "egress/relay.h"

#define CONNECTIONS_MAX 4096U
#define STACK_BYTES ((size_t)512 * 1024)

struct proxy *proxy_new(int catcher_fd, int stop_fd, denial_handler *report, void *context)
{
	struct arena arena = { 0 };
	struct proxy *proxy = arena_new(&arena, struct proxy);

	*proxy = (struct proxy){
		.arena = arena,
		.catcher = { catcher_fd, -1 },
		.stop_fd = stop_fd,
		.dns.lock = PTHREAD_MUTEX_INITIALIZER,
		.resolver.lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.session_ended = PTHREAD_COND_INITIALIZER,
		.report = report,
		.context = context,
	};
	return proxy;
}

void proxy_await(struct proxy *proxy, int milliseconds)
{
	int64_t end = clock_ns(CLOCK_MONOTONIC) + milliseconds * NS_PER_MS;
	const struct timespec deadline = { end / NS_PER_SECOND, end % NS_PER_SECOND };

	pthread_mutex_lock(&proxy->lock);
	while (proxy->session_count > proxy->lookup_count &&
	       pthread_cond_clockwait(&proxy->session_ended, &proxy->lock, CLOCK_MONOTONIC,
				      &deadline) == 0)
		;
	proxy->report = NULL;
	pthread_mutex_unlock(&proxy->lock);
}

void proxy_count_lookups(struct proxy *proxy, int change)
{
	pthread_mutex_lock(&proxy->lock);
	proxy->lookup_count += change;
	pthread_cond_signal(&proxy->session_ended);
	pthread_mutex_unlock(&proxy->lock);
}

int proxy_deny(struct proxy *proxy, const struct denial *denial)
{
	auto_arena struct arena arena = { 0 };

	pthread_mutex_lock(&proxy->lock);
	if (proxy->report)
		proxy->report(denial, proxy->context);
	pthread_mutex_unlock(&proxy->lock);
	return fail(EACCES, "%s", denial_sentence(&arena, denial));
}

static void end_session(struct session *session)
{
	struct proxy *proxy = session->proxy;

	pthread_mutex_lock(&proxy->lock);
	*(session->previous ? &session->previous->next : &proxy->sessions) = session->next;
	if (session->next)
		session->next->previous = session->previous;
	proxy->session_count--;
	free(session);
	pthread_cond_signal(&proxy->session_ended);
	pthread_mutex_unlock(&proxy->lock);
}

static void *run_session(void *argument)
{
	struct session *session = argument;

	session->serve(session);
	end_session(session);
	return NULL;
}

/* A client repeats its SYN while the server is slow to answer. */
static bool is_repeat(const struct session *session)
{
	if (session->fd >= 0)
		return false;
	for (const struct session *other = session->proxy->sessions; other; other = other->next)
		if (memcmp(&other->syn, &session->syn, sizeof(session->syn)) == 0)
			return true;
	return false;
}

/* Sessions take two each, and a quarter is left for the keeper's other work. */
void proxy_claim_descriptors(struct proxy *proxy)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	proxy->session_limit = (int)MIN(limit.rlim_max / 8 * 3, CONNECTIONS_MAX);
}

/* With the lock held, which keeps the thread from ending before it is listed. */
static bool spawn(struct proxy *proxy, const struct session *model)
{
	struct session *session = malloc(sizeof(*session));
	pthread_attr_t attributes;
	pthread_t thread;

	if (!session)
		return false;
	*session = *model;
	session->next = proxy->sessions;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	int code = pthread_create(&thread, &attributes, run_session, session);
	pthread_attr_destroy(&attributes);
	if (code != 0) {
		free(session);
		return false;
	}
	if (proxy->sessions)
		proxy->sessions->previous = session;
	proxy->sessions = session;
	proxy->session_count++;
	return true;
}

void proxy_start_session(const struct session *session)
{
	static const struct denial too_many = { "connect", "one more host",
						.source = "too many connections are open" };
	struct proxy *proxy = session->proxy;
	auto_close int refused_fd = -1;

	pthread_mutex_lock(&proxy->lock);
	if (!proxy->session_limit)
		proxy_claim_descriptors(proxy);
	bool served = is_repeat(session) ||
		      (proxy->session_count < proxy->session_limit && spawn(proxy, session));
	pthread_mutex_unlock(&proxy->lock);
	if (served)
		return;
	proxy_deny(proxy, &too_many);
	refused_fd = session->fd;
	if (refused_fd >= 0)
		relay_abort(refused_fd);
	else
		catcher_refuse(&proxy->catcher, &session->syn);
}
