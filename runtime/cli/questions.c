#include "cli/questions.h"

#include <signal.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/map.h"
#include "base/process.h"
#include "base/thread.h"
#include "cli/companion.h"
#include "egress/egress.h"
#include "explain/collector.h"
#include "explain/grant.h"
#include "sandbox/policy/approved.h"
#include "spec/fields.h"

#define STACK_BYTES ((size_t)1 << 20)
#define HOSTS_MAX 100 /* that one command may ask about */

struct host_answer {
	const char *host;
	bool is_decided, is_approved;
};

/* The threads may outlast the command. The lock is for all of this. */
static struct questions {
	pthread_mutex_t lock;
	pthread_cond_t decided;
	const struct sandbox *sandbox;
	const char *session;
	struct arena arena;
	LIST(struct host_answer *) answers;
	struct map refusals; /* the texts of denials */
} questions = { .lock = PTHREAD_MUTEX_INITIALIZER, .decided = PTHREAD_COND_INITIALIZER };

/* The reviewer sees the new host beside all that the command has already. */
static struct bytes request_for(struct arena *arena, const struct sandbox *sandbox,
				const char *host)
{
	const string_list *words = &sandbox->request.command;
	const char *cwd = sandbox->config.process->cwd;
	struct grants grants = grants_of_policy(arena, &sandbox->request.options, cwd);
	struct json *root = json_add_object(arena, NULL, NULL);
	string_list quoted = { 0 };

	list_each(word, words)
		list_push(arena, &quoted, text_shell_word(arena, *word));
	const bool is_script = words->count >= 3 && text_equal(words->items[1], "-c") &&
			       words->count == 3U + text_equal(words->items[2], "--") &&
			       text_is_among(words->items[0], "sh bash /bin/sh /bin/bash");
	json_add_string(arena, root, "command",
			is_script ? words->items[words->count - 1]
				  : text_join(arena, &quoted, " "));
	json_add_string(arena, root, "cwd", cwd);
	json_add_string(arena, root, "workspace", sandbox->config.agent.workspace);
	list_push(arena, &grants.hosts, host);
	json_attach(root, "grants", json_write(arena, &grants_json, &grants));
	return json_format(arena, root, JSON_ONE_LINE);
}

static bool run_hook(const char *const *words, struct bytes request)
{
	auto_close int fd = file_in_memory(request.data, request.size);
	const pid_t pid = process_spawn(*words, words, (const char *const *)environ,
					(const int[]){ fd, STDOUT_FILENO, STDERR_FILENO }, false);

	return pid > 0 && process_reap(pid) == 0;
}

/* With the lock held. The first to ask about a host decides, and the others wait for that. */
static bool decide(struct arena *arena, struct questions *self, const char *host)
{
	struct host_answer *answer = NULL;

	list_each(each, &self->answers)
		answer = text_equal((*each)->host, host) ? *each : answer;
	if (!answer && self->answers.count < HOSTS_MAX) {
		const char *words[] = { companion_hook(arena),
					"decide",
					"--",
					arena_strdup(arena, self->sandbox->request.name),
					arena_strdup(arena, self->session),
					NULL };
		const struct bytes request = request_for(arena, self->sandbox, host);
		answer = arena_new(&self->arena, struct host_answer);
		answer->host = arena_strdup(&self->arena, host);
		list_push(&self->arena, &self->answers, answer);
		pthread_mutex_unlock(&self->lock);
		const bool is_approved = run_hook(words, request);
		pthread_mutex_lock(&self->lock);
		answer->is_approved = is_approved;
		answer->is_decided = true;
		pthread_cond_broadcast(&self->decided);
	}
	while (answer && !answer->is_decided)
		pthread_cond_wait(&self->decided, &self->lock);
	return answer && answer->is_approved;
}

static void *answer_one(void *argument)
{
	struct questions *self = &questions;
	auto_arena struct arena arena = { 0 };
	auto_close int fd = (int)(intptr_t)argument;
	struct channel_message message;
	struct denial denial;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	if (channel_receive(fd, &message) < 0 || message.type != MESSAGE_QUESTION ||
	    denial_parse(&arena, (struct bytes){ message.payload, message.size }, &denial) < 0)
		return NULL;
	pthread_mutex_lock(&self->lock);
	const char *grant =
		self->sandbox && denial.grant ? grant_usable(&arena, self->sandbox, &denial) : NULL;
	const grant_item_list items =
		grant_parse(&arena, &(string_list){ .items = &grant, .count = grant != NULL }, "/");
	const bool is_approved = items.count == 1 && decide(&arena, self, items.items->value);
	if (!is_approved && self->refusals.count < HOSTS_MAX &&
	    !map_get(&self->refusals, message.payload, message.size)) {
		char *text = arena_copy(&self->arena, message.payload, message.size);
		map_put_text(&self->refusals, text, text);
	}
	pthread_mutex_unlock(&self->lock);
	if (is_approved)
		channel_send(fd, MESSAGE_PROCEED, NULL, 0, NULL);
	return NULL;
}

void questions_take(int listener_fd)
{
	auto_close int fd = egress_accept_question(listener_fd);

	if (fd >= 0 && thread_detach(answer_one, (void *)(intptr_t)fd, STACK_BYTES))
		fd_take(&fd);
}

void questions_set(const struct sandbox *sandbox, const char *session)
{
	pthread_mutex_lock(&questions.lock);
	questions.sandbox = sandbox;
	questions.session = session;
	pthread_mutex_unlock(&questions.lock);
}

void questions_hand_over(denial_handler *report, void *context)
{
	auto_arena struct arena arena = { 0 };
	struct denial denial;
	size_t position = 0;

	pthread_mutex_lock(&questions.lock);
	for (const char *text; (text = map_next(&questions.refusals, &position));)
		if (denial_parse(&arena, bytes_of(&arena, text), &denial) == 0)
			report(&denial, context);
	pthread_mutex_unlock(&questions.lock);
}
