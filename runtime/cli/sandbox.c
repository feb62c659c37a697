/* paddock sandbox: run a command on the host's own tools, confined to a workspace. */
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "cli/approval.h"
#include "cli/commands.h"
#include "cli/new_places.h"
#include "cli/policy_options.h"
#include "cli/questions.h"
#include "cli/recorded.h"
#include "deny/spared.h"
#include "explain/collector.h"
#include "lifecycle/init/program.h"
#include "lifecycle/named/start.h"
#include "sandbox/host/key_grants.h"
#include "sandbox/host/prepare.h"
#include "sandbox/policy/approved.h"
#include "sandbox/sandbox.h"

#define STATUS_TIMED_OUT 124
/* A named sandbox may end, or be replaced, between one step and the next. */
#define ATTEMPTS_MAX 4

/* A search through denied files must not fill an agent's context. */
#define BURST_SHOWN_MAX 10
#define BURST_MS 5000

struct sandbox_options {
	struct sandbox_request request;
	const char *report, *trace_policy, *review, *remember;
	bool trace, no_ask;
	uint64_t idle_ms;
};

/* clang-format off */
static const struct cli_option own_options[] = {
	{ "name", 0, "NAME", option_string, offsetof(struct sandbox_options, request.name),
	  "keep the sandbox; later commands with this name join it" },
	{ "idle", 0, "DURATION", option_duration, offsetof(struct sandbox_options, idle_ms),
	  "end a named sandbox once nothing has run for this long (default: 30m)" },
	{ "cwd", 0, "DIR", option_string, offsetof(struct sandbox_options, request.cwd),
	  "start the command here, even outside the workspace" },
	{ "report", 0, "FILE", option_string, offsetof(struct sandbox_options, report),
	  "write each denial here, as a line of JSON" },
	{ "trace", 0, NULL, option_flag, offsetof(struct sandbox_options, trace),
	  "watch every file call, and report each that is refused" },
	{ "trace-policy", 0, "FILE", option_string, offsetof(struct sandbox_options, trace_policy),
	  "trace, and write the smallest policy that allows what was refused" },
	{ "review", 0, "SESSION", option_string, offsetof(struct sandbox_options, review),
	  "let a connection to a new host wait for the reviewer and for paddock approve" },
	{ "remember", 0, "session|project", option_string, offsetof(struct sandbox_options, remember),
	  "give these grants to the later commands of this sandbox, or of this project" },
	{ "no-ask", 0, NULL, option_flag, offsetof(struct sandbox_options, no_ask),
	  "never offer to run a failed command again with its grants" },
	{ 0 },
};
/* clang-format on */

struct burst {
	int64_t start_ms;
	size_t count;
};

struct reporter {
	struct output_file report, policy;
	struct burst files, network; /* apart, so that neither hides the other */
	struct recorded history;
};

static void end_burst(struct burst *burst)
{
	if (burst->count > BURST_SHOWN_MAX)
		log_notice("and %zu more denials; --report FILE lists all",
			   burst->count - BURST_SHOWN_MAX);
	*burst = (struct burst){ .start_ms = clock_ms() };
}

static void reporter_close(struct reporter *reporter)
{
	end_burst(&reporter->files);
	end_burst(&reporter->network);
	fd_close(&reporter->report.fd);
	fd_close(&reporter->policy.fd);
	recorded_close(&reporter->history);
}

static void report_denial(const struct denial *denial, void *context)
{
	struct reporter *reporter = context;
	auto_arena struct arena arena = { 0 };
	struct burst *burst =
		text_equal(denial->operation, "connect") ? &reporter->network : &reporter->files;

	if (reporter->history.is_on)
		history_note(&reporter->history.client, denial);
	if (denial->is_allowed)
		return;
	if (clock_ms() - burst->start_ms > BURST_MS)
		end_burst(burst);
	/* A file that was moved aside is news that the user must not miss. */
	if (denial->moved_to || ++burst->count <= BURST_SHOWN_MAX)
		log_notice("%s", denial_sentence(&arena, denial));
	const struct bytes line = denial_format(&arena, denial);
	if (reporter->report.fd >= 0 &&
	    fd_write_all(reporter->report.fd, line.data, line.size) < 0) {
		log_warning("write %s: %s", reporter->report.name, strerror(errno));
		fd_close(&reporter->report.fd);
	}
}

static int run_unconfined(struct arena *arena, const struct sandbox *sandbox)
{
	const struct process_spec *process = sandbox->config.process;
	const struct policy_limits *limits = &sandbox->policy.limits;
	char *const *words = (char *const *)process->args.items;

	if (limits->timeout_ms || limits->memory_bytes || limits->pids || limits->millicpus)
		return fail(EINVAL,
			    "policy: limits need a sandbox; to fix: remove them, or the type "
			    "insecure_none");
	TRY(host_open_outputs(arena, sandbox));
	log_warning("the policy's type is insecure_none: the command runs with no sandbox");
	if (chdir(process->cwd) < 0)
		return fail_errno("enter %s", process->cwd);
	list_each(rule, &sandbox->policy.env)
		if (strchr(rule->text, '='))
			putenv((char *)rule->text);
	execvp(words[0], words);
	int status = program_failure_status(errno);
	log_error("run %s: %s", words[0], strerror(errno));
	return status;
}

static struct launch launch_of(const struct invocation *call, enum start_kind kind)
{
	return (struct launch){
		.kind = kind,
		.state_root = call->global->root,
		.rootless_cgroup = !caller_is_host_root(),
	};
}

static int run_one_off(const struct invocation *call, struct collector *collector,
		       const struct observer *observer, struct outcome *outcome)
{
	struct launch launch = launch_of(call, START_ONE_OFF);

	recorded_begin(&((struct reporter *)collector->context)->history);
	launch.observer = *observer;
	launch.systemd_cgroup = call->global->systemd_cgroup;
	return sandbox_start(call->arena, collector->sandbox, &launch, &collector->plan, outcome);
}

/* Returns 1 with a link to the new tree, and 0 if the sandbox ended before it could be added to. */
static int start_tree(const struct invocation *call, struct collector *collector,
		      const struct observer *observer, struct named_start *start)
{
	struct launch launch = launch_of(call, TRY(named_claim(call->arena, start)));
	struct outcome outcome;
	sigset_t signals;

	launch.id = launch.kind == START_NAMED ? start->request->name : NULL;
	launch.attachment.detach = true;
	launch.named = start;
	sigprocmask(SIG_BLOCK, NULL, &signals);
	int r = sandbox_start(call->arena, collector->sandbox, &launch, &collector->plan, &outcome);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	r = r < 0 ? r : named_await_welcome(observer, &start->link);
	if (r < 0 && named_session_has_ended(start, r))
		return 0;
	return r < 0 ? r : 1;
}

/* A command that finds its sandbox running, and that sandbox's plan current, makes no plan. */
static int reach_named(const struct invocation *call, struct collector *collector,
		       const struct named_request *request, const struct observer *observer,
		       struct named_link *link)
{
	CLEANUP(named_start_close) struct named_start start = NAMED_START_NONE;

	if (TRY(named_join(call->arena, request, observer, link)))
		return 1;
	TRY(named_lock(request, &start));
	/* A command that had the lock meanwhile may have made just the tree that this one needs. */
	struct named_request again = *request;
	again.may_renew = true;
	if (TRY(named_join(call->arena, &again, observer, link)))
		return 1;
	if (!TRY(start_tree(call, collector, observer, &start)))
		return 0;
	*link = start.link;
	start.link = (struct named_link)NAMED_LINK_NONE;
	return 1;
}

static int run_named(const struct invocation *call, struct collector *collector,
		     const struct observer *observer, struct outcome *outcome)
{
	const struct sandbox_options *options = call->options;
	const struct sandbox *sandbox = collector->sandbox;
	struct config config = sandbox->config;
	struct process_spec process = *config.process;
	const struct named_request request = {
		.state_root = call->global->root,
		.name = options->request.name,
		.identity = sandbox->identity,
		.key = sandbox->grants_key,
		.idle_seconds = (unsigned)MIN((options->idle_ms + 999) / 1000, INT32_MAX / 1000),
		.env = &sandbox->config.process->env,
		.config = &config,
	};

	config.process = &process;
	process.env = list_copy(call->arena, &process.env);
	sandbox_adapt_process(call->arena, &config, &process);
	TRY(host_open_outputs(call->arena, sandbox));
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		CLEANUP(named_link_close) struct named_link link = NAMED_LINK_NONE;
		if (!TRY(reach_named(call, collector, &request, observer, &link)))
			continue;
		recorded_begin(&((struct reporter *)collector->context)->history);
		int r = named_run(call->arena, &request, &link, observer, outcome);
		outcome->may_have_run = r != 0;
		if (TRY(r))
			return 0;
	}
	return fail(EAGAIN, "the sandbox \"%s\" keeps ending", request.name);
}

static int follow_up(const struct invocation *call, struct collector *collector,
		     const struct outcome *outcome, const sigset_t *signal_mask)
{
	const struct sandbox_options *options = call->options;
	struct reporter *reporter = collector->context;
	struct arena *arena = call->arena;

	questions_hand_over(collector_hear, collector);
	if (collector_needs_plan(collector, outcome->status != 0))
		TRY(sandbox_plan(arena, collector->sandbox, &collector->plan));
	TRY(collector_conclude(collector, outcome->status != 0));
	recorded_end(&reporter->history, outcome->timed_out ? STATUS_TIMED_OUT : outcome->status);
	end_burst(&reporter->files);
	end_burst(&reporter->network);
	const char *placeholders = collector_placeholders(collector, outcome->status != 0);
	if (placeholders)
		log_notice("%s", placeholders);
	const grant_item_list grants =
		grant_parse(arena, &collector->grants, collector->sandbox->config.agent.workspace);
	if (options->trace_policy) {
		const struct policy policy = grant_policy(arena, &grants);
		const struct bytes text = policy_format(arena, &policy, JSON_INDENTED);
		if (fd_write_all(reporter->policy.fd, text.data, text.size) < 0)
			return fail_errno("write %s", options->trace_policy);
	}
	/* A program reads those files, and Ctrl-C is the user's own word to stop. */
	if (options->no_ask || options->report || options->trace_policy || !outcome->status ||
	    outcome->status == 128 + SIGINT || outcome->timed_out || !approval_is_possible())
		return 0;
	return approval_offer(arena, &grants, &call->operands, signal_mask);
}

static void report_economy(const struct sandbox_request *request, const char *cause)
{
	static const char *const losses[] = {
		[ECONOMY_LAYERS] = "no layer over the download caches",
		[ECONOMY_TMP] = "no layer over the download caches, and a /tmp that ends with it",
		[ECONOMY_NAME] = "to end with its command, and so had its /tmp",
	};

	if (request->economy != ECONOMY_NONE)
		log_notice("the sandbox had %s, for want of space (%s)", losses[request->economy],
			   cause);
}

/* A full disk must not refuse the command that would free it, so each attempt stores less. */
static int run_in_any_room(const struct invocation *call, struct sandbox *sandbox,
			   struct collector *collector, const struct observer *observer,
			   struct outcome *outcome)
{
	struct sandbox_request request = sandbox->request;
	enum sandbox_economy last = request.name ? ECONOMY_NAME : ECONOMY_TMP;
	const char *cause = NULL;

	for (;;) {
		int r = request.lifetime == SANDBOX_NAMED
				? run_named(call, collector, observer, outcome)
				: run_one_off(call, collector, observer, outcome);
		if (r >= 0)
			report_economy(&request, cause);
		if (!host_is_full(r) || outcome->may_have_run || request.economy == last)
			return r;
		cause = arena_strdup(call->arena, error_message());
		if (++request.economy == ECONOMY_NAME)
			request.lifetime = SANDBOX_ONE_OFF;
		struct seccomp_spec *tracing = sandbox->config.platform.seccomp;
		TRY(sandbox_configure(call->arena, &request, sandbox));
		sandbox->config.platform.seccomp = tracing;
		collector->plan = NULL;
	}
}

static int run_confined(const struct invocation *call, struct sandbox *sandbox,
			struct reporter *reporter)
{
	const struct sandbox_options *options = call->options;
	CLEANUP(collector_release)
	struct collector collector = { .sandbox = sandbox,
				       .report = report_denial,
				       .context = reporter };
	const struct observer observer = {
		.on_denial = collector_hear,
		.on_output = collector_see_output,
		.on_listener = collector_trace,
		.on_question = options->review ? questions_take : NULL,
		.context = &collector,
		.timeout_ms = sandbox->policy.limits.timeout_ms,
	};
	struct outcome outcome = { 0 };
	sigset_t signal_mask;

	sigprocmask(SIG_BLOCK, NULL, &signal_mask);
	spared_note_command(sandbox->config.agent.workspace, &sandbox->request.command);
	recorded_prepare(&reporter->history, call, &collector);
	questions_set(sandbox, options->review);
	int r = run_in_any_room(call, sandbox, &collector, &observer, &outcome);
	questions_set(NULL, NULL);
	if (r < 0 && outcome.status != STATUS_CANNOT_RUN && outcome.status != STATUS_NOT_FOUND)
		return r;
	if (r < 0) {
		log_error("%s", error_message());
		collector_see_output(error_message(), strlen(error_message()), &collector);
	}
	if (follow_up(call, &collector, &outcome, &signal_mask) < 0)
		log_warning("%s", error_message());
	if (!outcome.timed_out && outcome.status == 128 + SIGKILL &&
	    sandbox->policy.limits.memory_bytes)
		log_notice(
			"the command was killed, as it is when it passes its %.10g MiB of memory; to allow: a larger --memory",
			(double)sandbox->policy.limits.memory_bytes / (1 << 20));
	if (!outcome.timed_out)
		return outcome.status;
	log_notice("the command was ended after %.10g s; to allow: a longer --timeout",
		   (double)observer.timeout_ms / 1000);
	return STATUS_TIMED_OUT;
}

static int remember_grants(struct arena *arena, const struct sandbox *sandbox, const char *scope)
{
	const struct approval_place place = { .workspace = sandbox->config.agent.workspace,
					      .sandbox = sandbox->request.name,
					      .scope = approval_scope_of(scope) };
	const char *cwd = NULL;

	TRY(choice_check(arena, scope, "session|project"));
	TRY(path_absolute(arena, ".", &cwd));
	const struct grants grants = grants_of_policy(arena, &sandbox->request.options, cwd);
	return approved_add(arena, place, &grants);
}

static int run_sandbox(const struct invocation *call)
{
	struct sandbox_options *options = call->options;
	CLEANUP(reporter_close)
	struct reporter reporter = {
		.report = { .option = "--report", .name = options->report, .fd = -1 },
		.policy = { .option = "--trace-policy", .name = options->trace_policy, .fd = -1 },
		.history = RECORDED_NONE,
	};
	struct sandbox sandbox;

	if (sandbox_is_around_us())
		return fail(EPERM, "this is already a paddock sandbox, which cannot start another; "
				   "to fix: run the command as it is, or start it from outside");
	if (options->idle_ms && !options->request.name)
		return fail(EINVAL, "--idle needs --name");
	if (options->review && !options->request.name)
		return fail(EINVAL, "--review needs --name");
	options->trace |= options->trace_policy != NULL;
	if (options->trace && options->request.name)
		return fail(EINVAL, "--trace needs a sandbox of its own; to fix: leave out --name");
	options->request.command = call->operands;
	options->request.lifetime = options->request.name ? SANDBOX_NAMED : SANDBOX_ONE_OFF;
	if (options->report)
		list_push(call->arena, &options->request.outputs, &reporter.report);
	if (options->trace_policy)
		list_push(call->arena, &options->request.outputs, &reporter.policy);
	CLEANUP(new_places_tidy) struct new_places made = { 0 };
	new_places_make(call->arena, &options->request.options.readwrite_paths, &made);
	TRY(policy_options_configure(call, options->request, &sandbox));
	if (options->remember)
		TRY(remember_grants(call->arena, &sandbox, options->remember));
	CLEANUP(key_service_stop) struct key_service keys = { 0 };
	if (sandbox.policy.type != POLICY_INSECURE_NONE)
		TRY(key_grants_serve(call->arena, &sandbox, &keys));
	if (options->trace)
		sandbox.config.platform.seccomp = trace_profile(call->arena);
	if (sandbox.policy.type != POLICY_INSECURE_NONE)
		return run_confined(call, &sandbox, &reporter);
	return run_unconfined(call->arena, &sandbox);
}

const struct command sandbox_command = {
	.name = "sandbox",
	.usage = "[OPTIONS] -- COMMAND...",
	.summary = "run a command on the host's own tools, confined to a workspace",
	.example = "paddock sandbox --allow-host @npm -- npm install",
	.groups = { { policy_options, offsetof(struct sandbox_options, request) },
		    { own_options } },
	.options_size = sizeof(struct sandbox_options),
	.min_operands = 1,
	.max_operands = OPERANDS_ANY,
	.options_end_at_operand = true,
	.failure_status = STATUS_SETUP_FAILED,
	.run = run_sandbox,
};
