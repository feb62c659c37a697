/* The main thread reads messages. Each tool call has a thread, so that it can be cancelled. */
#include "hooks/agent/mcp.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "hooks/agent/mcp_tool.h"

#define NEWEST_REVISION "2025-11-25"
#define REVISIONS NEWEST_REVISION " 2025-06-18 2025-03-26 2024-11-05"
#define MESSAGE_SIZE_MAX ((size_t)4 << 20)
#define CALLS_MAX 64U

enum rpc_error {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_NO_METHOD = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
};

struct call {
	struct arena arena; /* holds the call itself */
	struct server *server;
	const struct json *message;
	size_t slot;
	int stop_fd;
	/* Under the server's lock. */
	const char *question_id; /* while the user is being asked */
	bool is_approved, is_cancelled;
};

struct server {
	const char *workspace;
	bool can_ask;
	pthread_mutex_t lock; /* of what follows */
	pthread_cond_t changed;
	struct call *calls[CALLS_MAX];
	size_t call_count, question_count;
	bool has_ended;
};

static struct json *new_message(struct arena *arena, const struct json *id)
{
	struct json *message = json_add_object(arena, NULL, NULL);

	json_add_string(arena, message, "jsonrpc", "2.0");
	json_add(arena, message, "id", id ? id->kind : JSON_NULL, id ? id->text : "null");
	return message;
}

/* A client that has gone also ends stdin, which is where the server notices. */
static void send_message(struct arena *arena, const struct json *message)
{
	const struct bytes line = json_format(arena, message, JSON_ONE_LINE);

	flockfile(stdout);
	fd_write_all(STDOUT_FILENO, line.data, line.size);
	funlockfile(stdout);
}

static void send_error(struct arena *arena, const struct json *id, enum rpc_error code,
		       const char *text)
{
	struct json *message = new_message(arena, id),
		    *error = json_add_object(arena, message, "error");

	json_add_int(arena, error, "code", code);
	json_add_string(arena, error, "message", text);
	send_message(arena, message);
}

static struct json *question_message(struct arena *arena, const char *id, const char *question)
{
	struct json *message = new_message(arena, &(struct json){ JSON_STRING, .text = id });

	json_add_string(arena, message, "method", "elicitation/create");
	struct json *params = json_add_object(arena, message, "params");

	json_add_string(arena, params, "message", question);
	/* A client that nobody watches may accept an empty form, so this one has a field to set. */
	struct json *form = json_add_object(arena, params, "requestedSchema");

	json_add_string(arena, form, "type", "object");
	struct json *field =
		json_add_object(arena, json_add_object(arena, form, "properties"), "run");

	json_add_string(arena, field, "type", "boolean");
	json_add_string(arena, field, "title", "Run it once");
	json_add_string(arena, json_add_array(arena, form, "required"), NULL, "run");
	return message;
}

static bool ask_user(void *context, const char *question)
{
	struct call *call = context;
	struct server *server = call->server;

	pthread_mutex_lock(&server->lock);
	const char *id = arena_printf(&call->arena, "question-%zu", ++server->question_count);

	call->question_id = id;
	pthread_mutex_unlock(&server->lock);
	send_message(&call->arena, question_message(&call->arena, id, question));
	pthread_mutex_lock(&server->lock);
	while (call->question_id && !call->is_cancelled && !server->has_ended)
		pthread_cond_wait(&server->changed, &server->lock);
	bool is_approved = call->is_approved;

	pthread_mutex_unlock(&server->lock);
	return is_approved;
}

static void end_call(struct call *call)
{
	struct server *server = call->server;
	struct arena arena = call->arena;

	pthread_mutex_lock(&server->lock);
	server->calls[call->slot] = NULL;
	fd_close(&call->stop_fd);
	arena_release(&arena);
	server->call_count--;
	pthread_cond_broadcast(&server->changed);
	pthread_mutex_unlock(&server->lock);
}

static void *run_call(void *context)
{
	struct call *call = context;
	struct server *server = call->server;
	struct arena *arena = &call->arena;
	const struct tool_host host = { server->workspace, call->stop_fd,
					server->can_ask ? ask_user : NULL, call };
	struct json *reply = new_message(arena, json_get(call->message, "id"));

	shell_tool_call(arena, &host, json_get(json_get(call->message, "params"), "arguments"),
			json_add_object(arena, reply, "result"));
	pthread_mutex_lock(&server->lock);
	bool is_wanted = !call->is_cancelled;

	pthread_mutex_unlock(&server->lock);
	if (is_wanted)
		send_message(arena, reply);
	end_call(call);
	return NULL;
}

/* Takes over `arena`, which holds the message. */
static int begin_call(struct server *server, struct arena *arena, const struct json *message)
{
	struct call *call = arena_new(arena, struct call);
	pthread_t thread;
	int r = 0;

	*call = (struct call){ *arena, server, message, .stop_fd = eventfd(0, EFD_CLOEXEC) };
	if (call->stop_fd < 0)
		return fail_errno("create an event");
	pthread_mutex_lock(&server->lock);
	while (call->slot < CALLS_MAX && server->calls[call->slot])
		call->slot++;
	if (call->slot == CALLS_MAX)
		r = fail(EBUSY, "%u calls are running, which is the limit", CALLS_MAX);
	else if ((r = pthread_create(&thread, NULL, run_call, call)))
		r = fail_code(r, "start a thread");
	if (r < 0) {
		fd_close(&call->stop_fd);
	} else {
		pthread_detach(thread);
		server->calls[call->slot] = call;
		server->call_count++;
		*arena = (struct arena){ 0 };
	}
	pthread_mutex_unlock(&server->lock);
	return r;
}

static bool is_same_id(const struct json *a, const struct json *b)
{
	return a && b && a->kind == b->kind && a->text && text_equal(a->text, b->text);
}

/* A notification, or the answer to a question. */
static void take_news(struct server *server, const struct json *message)
{
	const char *method = json_get_string(message, "method") ?: "";
	const char *id = json_get_string(message, "id") ?: "";
	const struct json *cancelled = json_get(json_get(message, "params"), "requestId");
	const struct json *result = json_get(message, "result");

	pthread_mutex_lock(&server->lock);
	for (size_t i = 0; i < CALLS_MAX; i++) {
		struct call *call = server->calls[i];

		if (call && text_equal(method, "notifications/cancelled") &&
		    is_same_id(cancelled, json_get(call->message, "id"))) {
			call->is_cancelled = true;
			eventfd_write(call->stop_fd, 1);
		} else if (call && call->question_id && text_equal(call->question_id, id)) {
			call->question_id = NULL;
			call->is_approved =
				text_equal(json_get_string(result, "action") ?: "", "accept") &&
				json_is_true(json_get(json_get(result, "content"), "run"));
		}
	}
	pthread_cond_broadcast(&server->changed);
	pthread_mutex_unlock(&server->lock);
}

static void initialize(struct server *server, struct arena *arena, const struct json *params,
		       struct json *result)
{
	const char *revision = json_get_string(params, "protocolVersion") ?: "";
	const struct json *asking = json_get(json_get(params, "capabilities"), "elicitation");

	server->can_ask = asking && (!asking->count || json_get(asking, "form"));
	json_add_string(arena, result, "protocolVersion",
			text_is_among(revision, REVISIONS) ? revision : NEWEST_REVISION);
	json_add_object(arena, json_add_object(arena, result, "capabilities"), "tools");
	struct json *about = json_add_object(arena, result, "serverInfo");

	json_add_string(arena, about, "name", "paddock");
	json_add_string(arena, about, "version", PADDOCK_VERSION);
}

static void answer_request(struct server *server, struct arena *arena, const struct json *message,
			   const char *method)
{
	const struct json *id = json_get(message, "id"), *params = json_get(message, "params");
	struct json *reply = new_message(arena, id),
		    *result = json_add_object(arena, reply, "result");

	if (text_equal(method, "tools/call")) {
		if (!text_equal(json_get_string(params, "name") ?: "", SHELL_TOOL_NAME))
			send_error(arena, id, RPC_INVALID_PARAMS,
				   "the only tool is " SHELL_TOOL_NAME);
		else if (begin_call(server, arena, message) < 0)
			send_error(arena, id, RPC_INTERNAL_ERROR, error_message());
	} else if (!text_is_among(method, "initialize ping tools/list")) {
		send_error(arena, id, RPC_NO_METHOD, "there is no such method");
	} else if (text_equal(method, "tools/list") &&
		   shell_tool_describe(arena, server->workspace,
				       json_add_array(arena, result, "tools")) < 0) {
		send_error(arena, id, RPC_INTERNAL_ERROR, error_message());
	} else {
		if (text_equal(method, "initialize"))
			initialize(server, arena, params, result);
		send_message(arena, reply);
	}
}

static void take_message(struct server *server, struct arena *arena, const struct json *message)
{
	const struct json *id = json_get(message, "id");
	const char *method = json_get_string(message, "method");

	/* An error has no id if its cause had none that could be read, and gets no answer. */
	if (!id && !method && json_get(message, "error"))
		return;
	if ((!id && !method) || (id && id->kind != JSON_STRING && id->kind != JSON_NUMBER))
		send_error(arena, NULL, RPC_INVALID_REQUEST, "this is no JSON-RPC message");
	else if (id && method)
		answer_request(server, arena, message, method);
	else
		take_news(server, message);
}

/* Revision 2025-03-26 has these. Each message gets an arena, since a call keeps its own. */
static void take_batch(struct server *server, const struct json *batch)
{
	json_each(item, batch) {
		auto_arena struct arena arena = { 0 };
		struct json *message;

		if (json_parse(&arena, "message", json_format(&arena, item, JSON_ONE_LINE),
			       JSON_STRICT, &message) == 0)
			take_message(server, &arena, message);
	}
}

static void take_line(struct server *server, struct bytes line)
{
	auto_arena struct arena arena = { 0 };
	struct json *message;

	if (line.size > MESSAGE_SIZE_MAX) {
		send_error(&arena, NULL, RPC_INVALID_REQUEST,
			   "the message is over the limit of 4 MiB");
		return;
	}
	line.data = arena_copy(&arena, line.data, line.size);
	if (json_parse(&arena, "message", line, JSON_STRICT, &message) < 0)
		send_error(&arena, NULL, RPC_PARSE_ERROR, error_message());
	else if (message->kind == JSON_ARRAY && message->count)
		take_batch(server, message);
	else
		take_message(server, &arena, message);
}

/* Keeps at most one byte past the limit. Returns false at the end of the input. */
static bool read_line(struct bytes *line)
{
	int byte;

	line->size = 0;
	while ((byte = getchar_unlocked()) != EOF && byte != '\n')
		if (line->size <= MESSAGE_SIZE_MAX && (line->size || byte > ' '))
			line->data[line->size++] = (char)byte;
	return byte != EOF || line->size;
}

int mcp_serve(const char *workspace)
{
	static struct server server = { .lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER };
	static char buffer[MESSAGE_SIZE_MAX + 1];
	struct bytes line = { buffer };

	server.workspace = workspace;
	signal(SIGPIPE, SIG_IGN);
	while (read_line(&line))
		if (line.size)
			take_line(&server, line);
	pthread_mutex_lock(&server.lock);
	server.has_ended = true;
	pthread_cond_broadcast(&server.changed);
	while (server.call_count)
		pthread_cond_wait(&server.changed, &server.lock);
	pthread_mutex_unlock(&server.lock);
	return 0;
}
