#include "egress/inspector.h"

#include "base/base64.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/text.h"
#include "egress/handover.h"
#include "egress/inspect/handshake.h"
#include "egress/inspect/keystore.h"
#include "egress/relay.h"
#include "egress/trust.h"

#define STACK_BYTES ((size_t)512 * 1024)
#define HTTP2_PREFACE "PRI * "

static struct arena lasting;
static struct authority authority;
static held_secret_list secrets;
static pthread_rwlock_t visits = PTHREAD_RWLOCK_INITIALIZER; /* each holds it for reading */
static const char *roots_failure; /* why no server can be trusted, or NULL */

int inspector_prepare(const struct network_policy *policy, int runner_fd)
{
	TRY(values_hold(&lasting, policy, runner_fd, &secrets));
	TRY(libraries_load());
	return authority_make(&authority);
}

struct bytes inspector_complete(struct arena *arena, const struct supplied_file *file)
{
	const struct bytes der = authority_der(arena, &authority);

	if (file->trust == TRUST_KEYSTORE)
		return keystore_extend(arena, file->content, der);
	const char *pem = trust_pem(arena, base64_encode(arena, der.data, der.size));
	struct bytes whole = { .data = arena_alloc(arena, file->content.size + strlen(pem) + 1) };
	bytes_put(&whole, file->content.data, file->content.size);
	bytes_put(&whole, pem, strlen(pem));
	return whole;
}

int inspector_load_roots(void)
{
	TRY(handshake_prepare(&authority));
	if (handshake_load_roots() < 0)
		roots_failure = arena_strdup(&lasting, error_message());
	return 0;
}

/* The proxy knows today's policy. But a name may since have been given to another secret. */
static void choose_secrets(struct visit *visit, const string_list *names)
{
	list_each(secret, &secrets) {
		bool is_for_target = false;
		list_each(host, &(*secret)->hosts)
			is_for_target |= host_rule_reaches(host, &visit->target);
		if (is_for_target && string_list_has(names, (*secret)->bound->name))
			list_push(&visit->arena, &visit->secrets, *secret);
	}
}

static int read_order(struct visit *visit, int order_fd)
{
	struct handover_order order;
	struct bytes packed;

	TRY(file_read_memory(&visit->arena, order_fd, &packed));
	TRY(handover_unpack(&visit->arena, packed, &order));
	visit->target = order.target;
	visit->rules = order.inspection.rules;
	visit->required_rules = order.inspection.required_rules;
	choose_secrets(visit, &order.inspection.secrets);
	buffer_add(&visit->client.early, order.early.data, order.early.size);
	return 0;
}

static int carry(struct visit *visit)
{
	const struct buffer *early = &visit->client.early;
	bool is_http2 = early->size >= strlen(HTTP2_PREFACE) &&
			memcmp(early->data, HTTP2_PREFACE, strlen(HTTP2_PREFACE)) == 0;

	if (early->size > 0 && *early->data == TLS_HANDSHAKE) {
		if (roots_failure) {
			error_record(0, "%s", roots_failure);
			return visit_deny_connection(visit);
		}
		is_http2 = TRY(handshake_perform(visit));
	}
	return is_http2 ? http2_serve(visit) : http1_serve(visit);
}

static void *run_visit(void *argument)
{
	auto_free struct channel_fds *fds = argument;
	auto_close int order_fd = fds->items[HANDOVER_FD_ORDER];
	struct visit visit = { .client = { .fd = fds->items[HANDOVER_FD_CLIENT],
					   .is_inside = true },
			       .server.fd = fds->items[HANDOVER_FD_SERVER],
			       .proxy_fd = fds->items[HANDOVER_FD_REPORTS] };

	pthread_rwlock_rdlock(&visits);
	if (read_order(&visit, order_fd) < 0 || carry(&visit) < 0) {
		log_debug("%s", error_message());
		link_flush(&visit.client);
		relay_abort(visit.client.fd);
	}
	link_release(&visit.client);
	link_release(&visit.server);
	fd_close(&visit.proxy_fd);
	arena_release(&visit.arena);
	pthread_rwlock_unlock(&visits);
	return NULL;
}

static void start_visit(struct channel_fds *fds)
{
	int *interlock = fds->items + HANDOVER_FD_INTERLOCK;

	/* It is the session's, and so the same each time. */
	if (interlock_fds()->count == 0 && interlock_adopt(interlock) < 0)
		return;
	for (size_t i = 0; i < INTERLOCK_FDS; i++)
		fd_close(&interlock[i]);
	struct channel_fds *copy = malloc(sizeof(*copy));
	if (!copy)
		return;
	*copy = *fds;
	if (thread_detach(run_visit, copy, STACK_BYTES))
		fds->count = 0;
	else
		free(copy);
}

void inspector_serve(int proxy_fd)
{
	struct channel_message message;

	proxy_claim_descriptors();
	for (int r; (r = channel_receive(proxy_fd, &message)) != -ECONNRESET;) {
		if (r == 0 && message.type == MESSAGE_VISIT && message.fds.count == HANDOVER_FDS)
			start_visit(&message.fds);
		channel_fds_close(&message.fds);
	}
	/* Each visit that is left ends by itself, or when the proxy gives it up. */
	pthread_rwlock_wrlock(&visits);
}
