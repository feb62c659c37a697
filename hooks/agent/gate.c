#include "hooks/agent/gate.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "deny/match/digest.h"
#include "egress/address.h"
#include "egress/servers.h"
#include "hooks/agent/records.h"
#include "hooks/review/capture.h"
#include "hooks/review/program.h"
#include "sandbox/policy/approved.h"
#include "sandbox/policy/layers.h"
#include "sandbox/policy/permissions.h"

#define GUIDE_SIZE_MAX ((size_t)8 << 10)
#define GUIDE_TIMEOUT_MS 10000

static const struct cli_option insist_option[] = {
	{ "insist", 0, NULL, option_flag, offsetof(struct review_request, insists) },
	{ "remember", 0, "session|project", option_string,
	  offsetof(struct review_request, remember) },
	{ 0 },
};

static const struct command directive = {
	.groups = { { grant_flags, offsetof(struct review_request, grants) }, { insist_option } },
	.max_operands = OPERANDS_ANY,
};

static int parse_directive(struct arena *arena, const char *line, struct review_request *request)
{
	struct invocation call = { .arena = arena, .options = request };
	string_list words = { 0 };
	struct script script;

	TRY(shell_split(arena, line, &script));
	if (!script.is_understood || script.parts.count != 1 || script.parts.items[0]->files.count)
		return fail(EINVAL, "it must hold only options, with the command on the next line");
	list_each(word, &script.parts.items[0]->words)
		list_push(arena, &words, word->text);
	if (!words.count || TRY(options_parse(&directive, (char *const *)words.items, &call)) ||
	    call.operands.count)
		return fail(EINVAL, "it must hold only options, with the command on the next line");
	return 0;
}

int gate_read_directive(struct arena *arena, struct review_request *request)
{
	const char *at = text_after(request->command + strspn(request->command, " \t\r\n"), "#");

	at = at ? text_after(at + strspn(at, " \t"), "paddock:") : NULL;
	if (!at)
		return 0;
	int r = parse_directive(arena, arena_copy(arena, at, strcspn(at, "\r\n")), request);

	at = strchrnul(at, '\n');
	request->command = at + (*at == '\n');
	return r < 0 ? fail_within(r, "the line \"# paddock:\"") : 0;
}

const char *gate_sandbox_name(struct arena *arena, const struct shell_call *call)
{
	if (call->sandbox)
		return call->sandbox;
	uint64_t sum = digest_text(call->owner ?: "", digest_text(call->request.workspace, 0));

	return arena_printf(arena, "agent-%016jx", (uintmax_t)sum);
}

static int read_policy(struct arena *arena, struct shell_call *call)
{
	struct review_request *request = &call->request;
	struct layers layers = { 0 };
	struct policy merged;

	TRY(layers_load(arena, &(struct sandbox_request){ 0 }, request->workspace, &layers));
	TRY(layers_merge(arena, &layers, &merged));
	/* With no sandbox to fall back on, every command is a request to go without. */
	request->grants.unsandboxed |= merged.type == POLICY_INSECURE_NONE;
	request->insists |= merged.type == POLICY_INSECURE_NONE;
	return 0;
}

/* The command gets those anyway. */
static int drop_approved(struct arena *arena, struct shell_call *call)
{
	struct review_request *request = &call->request;
	struct approval_place place = { .workspace = request->workspace,
					.sandbox = gate_sandbox_name(arena, call) };
	struct grants approved;

	for (place.scope = APPROVAL_SESSION;
	     grants_count(&request->grants) && place.scope <= APPROVAL_PROJECT; place.scope++) {
		TRY(approved_read(arena, place, &approved));
		list_push(arena, &request->standing, approved);
		if (!request->remember || place.scope >= approval_scope_of(request->remember))
			request->grants =
				grants_without(arena, &request->grants, &approved, request->cwd);
	}
	return 0;
}

/* Only the user can make a grant last. */
static void ask_to_remember(struct arena *arena, struct review_request *request,
			    struct review *review)
{
	if (review->verdict == VERDICT_BLOCK || !grants_count(&review->grants) ||
	    review->grants.unsandboxed)
		request->remember = NULL;
	if (!request->remember)
		return;
	review->reason = arena_printf(arena, "%s%sA yes keeps the grants for the whole %s.",
				      review->verdict == VERDICT_ASK ? review->reason : "",
				      review->verdict == VERDICT_ASK ? " " : "", request->remember);
	review->verdict = VERDICT_ASK;
}

int gate_review(struct arena *arena, struct shell_call *call, struct review *review)
{
	if (call->request.remember)
		TRY(choice_check(arena, call->request.remember, "session|project"));
	TRY(read_policy(arena, call));
	TRY(drop_approved(arena, call));
	TRY(review_decide(arena, &call->request, review));
	ask_to_remember(arena, &call->request, review);
	if (review->can_insist)
		review->reason = arena_printf(
			arena, "%s If there is no other way, %s, and the user will be asked.",
			review->reason, call->how_to_insist);
	return 0;
}

struct question gate_question(struct arena *arena, const struct shell_call *call)
{
	const struct review_request *request = &call->request;
	const struct grants grants = grants_resolve(arena, &request->grants, request->cwd);
	string_list lines = { 0 };

	for (char *rest = arena_strdup(arena, request->command); rest;)
		list_push(arena, &lines, text_printable(arena, strsep(&rest, "\n")));
	const char *text = arena_printf(
		arena, "Command:   %s\nDirectory: %s\nGrants:    %s",
		text_join(arena, &lines, "\n           "), text_printable(arena, request->cwd),
		grants_count(&grants) ? grants_text(arena, &grants) : "none");
	return (struct question){ .text = text,
				  .workspace = request->workspace,
				  .sandbox = gate_sandbox_name(arena, call),
				  .grants = grants };
}

int gate_ask_later(struct arena *arena, struct shell_call *call, struct review *review)
{
	const struct question question = gate_question(arena, call);
	struct approval approval;

	call->request.remember = NULL; /* the user chooses that with the answer */
	TRY(approval_take(arena, &question, call->id, &approval));
	if (approval.answer == ANSWER_YES) {
		review->verdict = VERDICT_ALLOW;
		return 0;
	}
	review->verdict = VERDICT_BLOCK;
	review->reason = arena_printf(arena,
				      "This needs the user's approval: %s Ask them to run "
				      "`paddock approve %s` in a terminal of their own. Then "
				      "repeat this call exactly.",
				      review->reason, approval.code);
	return 0;
}

/* While a local model is down, a command's server could take its port and review for it. */
static bool model_has_usual_port(struct arena *arena, const char *workspace)
{
	struct permissions permissions;
	struct endpoint server;

	if (permissions_load(arena, workspace, &permissions) < 0)
		return true;
	const char *host =
		permissions.model ? strstr(permissions.model->url, "//") + strlen("//") : NULL;

	return host && (!endpoint_parse(host, strcspn(host, "/?#"), &server) ||
			server_port_is_usual(server.port));
}

void gate_add_policy(struct arena *arena, const struct shell_call *call, string_list *words)
{
	push_words(arena, words, "--workspace", call->request.workspace);
	if (!model_has_usual_port(arena, call->request.workspace))
		list_push(arena, words, "--publish-servers");
	list_each(word, &call->request.narrowing)
		list_push(arena, words, *word);
	list_each(directory, &call->directories)
		push_words(arena, words, "--write", *directory);
}

static void add_sandbox_options(struct arena *arena, const struct shell_call *call,
				const struct grants *grants, string_list *words)
{
	/* What was reviewed is what is granted, wherever the harness then starts the command. */
	const struct grants resolved = grants_resolve(arena, grants, call->request.cwd);

	push_words(arena, words, "sandbox", "--name", gate_sandbox_name(arena, call), "--cwd", ".");
	push_words(arena, words, "--no-ask"); /* a harness may give its commands a terminal */
	gate_add_policy(arena, call, words);
	/* In a read-only session, the user is asked about every grant beforehand. */
	if (!string_list_has(&call->request.narrowing, "--read-only"))
		list_push(arena, words, arena_printf(arena, "--review=%s", call->session ?: "-"));
	grants_add_options(arena, &resolved, words);
	if (call->request.remember)
		push_words(arena, words, "--remember", call->request.remember);
	list_push(arena, words, "--");
}

int gate_command_line(struct arena *arena, const struct shell_call *call,
		      const struct grants *grants, const char *script, string_list *words)
{
	const char *paddock;

	if (!grants->unsandboxed) {
		TRY(program_find_paddock(arena, &paddock));
		list_push(arena, words, paddock);
		add_sandbox_options(arena, call, grants, words);
	}
	push_words(arena, words, access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh", "-c",
		   "--", script);
	return 0;
}

const char *gate_guide(struct arena *arena, const char *workspace, const char *how_to_ask)
{
	struct capture capture = { .words = { 0 },
				   .cwd = workspace,
				   .limit = GUIDE_SIZE_MAX,
				   .deadline_ms = clock_ms() + GUIDE_TIMEOUT_MS,
				   .stop_fd = -1 };
	struct captured limits;
	const char *paddock;

	/* A fault here shows, with its cause, in the first command. */
	if (program_find_paddock(arena, &paddock) < 0)
		return how_to_ask;
	push_words(arena, &capture.words, paddock, "describe");
	if (capture_run(arena, &capture, &limits) < 0 || limits.status)
		return how_to_ask;
	return arena_printf(arena, "%s\n%s", limits.output, how_to_ask);
}
