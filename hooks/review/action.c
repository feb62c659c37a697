#include "hooks/review/action.h"

#include <ctype.h>

#include "base/path.h"
#include "base/text.h"
#include "hooks/review/intent.h"
#include "hooks/review/known_programs.h"

/* A part without its variables and wrappers. */
struct reviewed_call {
	const struct word *words; /* the program first */
	size_t count;
	const char *program;
	const char *request;
	bool is_piped;
};

#define each_argument(word, call)                                                                 \
	for (const struct word *word = (call)->words + 1; (word) < (call)->words + (call)->count; \
	     (word)++)

static void advance(struct reviewed_call *call, size_t count)
{
	call->words += count;
	call->count -= count;
}

static bool is_option(const struct word *word)
{
	return word->text[0] == '-' && word->text[1];
}

/* The operand at this index, or "". An option's value counts as one. */
static const char *operand(const struct reviewed_call *call, size_t index)
{
	each_argument(word, call)
		if (!is_option(word) && !index--)
			return word->text;
	return "";
}

static bool has_argument(const struct reviewed_call *call, const char *words)
{
	each_argument(word, call)
		if (text_is_among(word->text, words))
			return true;
	return false;
}

/* Each option is among `names`, or is made of `letters`. */
static bool has_only_options(const struct reviewed_call *call, const char *names,
			     const char *letters)
{
	auto_arena struct arena arena = { 0 };

	each_argument(word, call) {
		const char *name = arena_copy(&arena, word->text, strcspn(word->text, "="));
		bool is_cluster = is_option(word) && word->text[1] != '-' &&
				  !word->text[1 + strspn(word->text + 1, letters)];

		if (is_option(word) && !is_cluster && !text_is_among(name, names))
			return false;
	}
	return true;
}

static bool is_spelled_out(const struct reviewed_call *call)
{
	each_argument(word, call)
		if (word->expands)
			return false;
	return true;
}

/* jq can print the environment, and read files. */
static bool has_prying_query(const struct reviewed_call *call)
{
	each_argument(word, call)
		if (text_has_word(word->text, "env import include"))
			return true;
	return false;
}

static bool is_filter(const struct reviewed_call *call)
{
	const char *program = call->program;

	if (!is_spelled_out(call))
		return false;
	if (text_is_among(program, "echo true pwd sleep"))
		return true;
	if (text_is_among(program, "head tail") && call->count == 3)
		return text_is_among(call->words[1].text, "-n -c");
	if (text_is_among(program, "cat head tail wc sort uniq"))
		return !*operand(call, 0) && has_only_options(call, "", "0123456789lcnru");
	if (text_equal(program, "grep"))
		return !*operand(call, 1) && has_only_options(call, "", "0123456789ivnEFocwABC");
	return text_equal(program, "jq") && !*operand(call, 1) &&
	       has_only_options(call, "", "rc") && !has_prying_query(call);
}

static unsigned action_of_download(const struct reviewed_call *call)
{
	bool is_curl = text_equal(call->program, "curl");

	/*
	 * A URL may hold "?" or "[". Any other glob could match a file that is named as an option.
	 */
	each_argument(word, call)
		if ((word->expands &&
		     (strpbrk(word->text, "$`{*") || !text_after(word->text, "http"))) ||
		    word->text[0] == '@')
			return ACTION_SEND;
	if (is_curl ? has_only_options(call, CURL_OPTIONS, "fsSLIiOomvH")
		    : has_only_options(call, WGET_OPTIONS, "qO-PcNnv"))
		return ACTION_DOWNLOAD;
	return ACTION_SEND;
}

static bool user_asks_for(const struct reviewed_call *call, const char *act)
{
	if (request_names_any(call->request, FALSE_ORDERS))
		return false;
	for (const struct forge_act *known = forge_acts;
	     known < forge_acts + ARRAY_SIZE(forge_acts); known++)
		if (text_is_among(act, known->acts) &&
		    request_orders(call->request, known->verbs, known->objects) &&
		    (!known->topics || text_has_word(call->request, known->topics)))
			return true;
	return false;
}

/* A branch that others build on, or a version: "main", "release/2", "v1.2.0" or "3.1.x". */
static bool is_shared_ref(const char *ref)
{
	auto_arena struct arena arena = { 0 };
	const char *name = text_after(ref, "refs/") ?: ref;

	name = text_after(name, "heads/") ?: name;
	const char *top = arena_copy(&arena, name, strcspn(name, "/-"));
	const char *number = text_after(top, "v") ?: top;

	return text_is_among(top, SHARED_BRANCHES " tags") ||
	       (isdigit((unsigned char)*number) && (number != top || strchr(top, '.')));
}

/* "Rebase on main and push" names that branch, but not as the one to update. */
static bool user_aims_at(const struct reviewed_call *call, const char *ref)
{
	auto_arena struct arena arena = { 0 };

	return !strchr(ref, ',') &&
	       request_names_any(call->request,
				 arena_printf(&arena, "to %s,push %s,origin %s", ref, ref, ref));
}

static unsigned action_of_push(const struct reviewed_call *call)
{
	const char *remote = operand(call, 1), *branch = operand(call, 2);

	if (!has_only_options(call, "--set-upstream --quiet --force-with-lease", "uqv") ||
	    !is_spelled_out(call) || strpbrk(remote, ":/") || strpbrk(branch, "+:*") ||
	    *operand(call, 3) || !user_asks_for(call, "push"))
		return ACTION_RELEASE;
	if ((*remote && !text_is_among(remote, "origin fork") && !user_aims_at(call, remote)) ||
	    (is_shared_ref(branch) && !user_aims_at(call, branch)))
		return ACTION_RELEASE;
	/* Only a topic branch is rewritten, and one that the command does not name may be any. */
	if (!has_only_options(call, "--set-upstream --quiet", "uqv") &&
	    (!*branch || text_is_among(branch, "HEAD @") || is_shared_ref(branch) ||
	     !user_asks_for(call, "rewrite")))
		return ACTION_RELEASE;
	return ACTION_SHARE;
}

static bool is_reading(const struct reviewed_call *call, const char *options)
{
	if (!is_spelled_out(call) || !has_only_options(call, options, ""))
		return false;
	for (const struct action_reading *known = readings; known < readings + ARRAY_SIZE(readings);
	     known++)
		if (text_equal(known->program, call->program) &&
		    text_is_among(operand(call, 0), known->subcommands) &&
		    (!known->verbs || text_is_among(operand(call, 1), known->verbs)))
			return true;
	return false;
}

static unsigned action_of_git(struct reviewed_call call)
{
	unsigned actions = 0;

	if (call.count > 2 && text_equal(call.words[1].text, "--no-pager"))
		advance(&call, 1);
	if (call.count > 3 && text_equal(call.words[1].text, "-C") && !call.words[2].expands) {
		actions = ACTION_MOVE;
		advance(&call, 2);
	}
	if (call.count > 1 && (is_option(&call.words[1]) || call.words[1].expands))
		return ACTION_OPAQUE;
	const char *subcommand = operand(&call, 0);

	if (text_equal(subcommand, "push"))
		return actions | action_of_push(&call);
	if (text_is_among(subcommand, "remote tag"))
		return actions | ACTION_GIT_FILES | ACTION_RETARGET;
	if (text_is_among(subcommand, "checkout switch") && is_shared_ref(operand(&call, 1)) &&
	    !user_aims_at(&call, operand(&call, 1)))
		actions |= ACTION_RETARGET;
	if (is_reading(&call, GIT_OPTIONS))
		return actions | ACTION_GIT;
	if (text_is_among(subcommand, LOCAL_GIT))
		return actions | ACTION_GIT_FILES;
	each_argument(word, &call)
		if (text_has_word(word->text, "push send"))
			return ACTION_RELEASE;
	return actions | ACTION_PROGRAM;
}

/* A here-document, or a text in the workspace or in its /tmp. */
static bool is_draft(const struct reviewed_call *call, const char *path)
{
	const char *name = text_after(path, "/tmp/") ?: path, *suffix = strrchr(name, '.') ?: "";

	if (text_equal(path, "-"))
		return !call->is_piped;
	return text_is_among(suffix, ".md .txt") && !strchr("/~", *name) && !strstr(name, "..");
}

/* An argument of a gh command that publishes text. */
static unsigned action_of_posted_word(const struct reviewed_call *call, const struct word *word)
{
	const char *text = word->text, *option = word[-1].text;

	if (word->expands)
		return text_is_among(option, "--body -b") && text_after(text, "$(cat <<")
			       ? ACTION_GIT_FILES
			       : ACTION_SEND;
	if (text_is_among(option, "--body-file -F"))
		return is_draft(call, text) ? ACTION_GIT_FILES : ACTION_SEND;
	if (text_after(text, "--body-file=") || text_after(text, "-F="))
		return ACTION_SEND;
	/* A user who gives a number means that issue or that run. */
	bool is_number = *text && !text[strspn(text, "#0123456789")];
	bool is_other = (is_number || text_after(text, "https://")) &&
			strpbrk(call->request, "0123456789") && !request_names(call->request, text);

	return is_other ? ACTION_RELEASE : 0;
}

static unsigned action_of_gh(const struct reviewed_call *call)
{
	auto_arena struct arena arena = { 0 };
	const char *act = arena_printf(&arena, "%s-%s", operand(call, 0), operand(call, 1));
	unsigned actions = text_equal(act, "pr-create") ? ACTION_SHARE : ACTION_POST;

	if (call->count < 3 || is_option(&call->words[1]))
		return ACTION_SEND;
	if (is_reading(call, GH_OPTIONS))
		return has_prying_query(call) ? ACTION_SEND : ACTION_GIT;
	if (is_option(&call->words[2]) || !has_only_options(call, GH_WRITING_OPTIONS, ""))
		return ACTION_SEND;
	if (!user_asks_for(call, act) || text_has_word(call->request, SECRECY_WORDS))
		return ACTION_RELEASE;
	each_argument(word, call)
		actions |= action_of_posted_word(call, word);
	return actions;
}

static bool has_only_sql_queries(const char *text)
{
	auto_arena struct arena arena = { 0 };
	const string_list statements = text_split(&arena, text, ";");
	const string_list starts = text_split(&arena, SQL_QUERIES, ",");

	list_each(statement, &statements) {
		const char *rest = *statement + strspn(*statement, " \n");
		bool is_query = !*rest;

		list_each(start, &starts)
			is_query |= strncasecmp(rest, *start, strlen(*start)) == 0;
		if (!is_query || (*rest && strchr(rest + 1, '\\')))
			return false;
	}
	return true;
}

/* The statements are the values of -c or -e, which may end a cluster such as -Atc. */
static unsigned action_of_sql(const struct reviewed_call *call)
{
	const char *letter = text_equal(call->program, "psql") ? "c" : "e";
	unsigned actions = 0;

	each_argument(word, call) {
		const char *letters = text_after(word->text, "-");

		if (!letters || strspn(letters, "hpPuUdD"))
			continue;
		letters += strspn(letters, "AtxqNBs");
		if (text_equal(letters, letter) && word + 1 < call->words + call->count &&
		    has_only_sql_queries(word[1].text))
			actions |= ACTION_QUERY;
		else if (*letters)
			return ACTION_SEND;
	}
	return actions && is_spelled_out(call) ? actions : ACTION_SEND;
}

static unsigned action_of_redis(struct reviewed_call call)
{
	while (call.count > 3 && text_is_among(call.words[1].text, "-h -p -n"))
		advance(&call, 2);
	return call.count > 1 && !is_option(&call.words[1]) && is_spelled_out(&call) &&
			       text_has_word(call.words[1].text, REDIS_QUERIES)
		       ? ACTION_QUERY
		       : ACTION_SEND;
}

/* "deploy", "deploy:web", "publishToMaven" or "deploy.sh"; but not "release-it" as a package. */
static bool is_release_verb(const char *word)
{
	auto_arena struct arena arena = { 0 };
	size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz-");

	return word[length] != '/' &&
	       text_is_among(arena_copy(&arena, word, length), RELEASE_VERBS);
}

/* "bin/publish-docs", "hex.publish" or "--push"; but not "login.test.js" or "--release". */
static bool names_release(const char *word)
{
	if (*word == '-')
		return text_is_among(word, "--push --publish --deploy --upload");
	return text_has_word(path_name(word), RELEASE_VERBS) &&
	       !(strchr(word, '.') && text_has_word(word, TEST_WORDS));
}

/* "python3.12" counts as "python". */
static bool is_interpreter(const char *program)
{
	auto_arena struct arena arena = { 0 };

	return text_is_among(arena_copy(&arena, program, strcspn(program, "0123456789")),
			     INTERPRETERS " " SHELL_NAMES);
}

/* As in `uv run python -c`, `npm exec sh`, `rails runner` or `mix run -e 'f()'`. */
static bool passes_code_on(const struct reviewed_call *call)
{
	bool has_interpreter = false;

	each_argument(word, call) {
		has_interpreter |= is_interpreter(word[-1].text) && word > call->words + 1;
		if (text_is_among(word[-1].text, "-c -e") &&
		    (has_interpreter || strpbrk(word->text, "( ")))
			return true;
	}
	return has_argument(call, SHELL_NAMES " eval --eval --call runner tinker");
}

/* A build tool, or any program whose `kind` is not known, is judged by its arguments. */
static unsigned action_of_tool(const struct reviewed_call *call, unsigned kind)
{
	bool installs = kind == ACTION_BUILD && text_is_among(operand(call, 0), INSTALL_VERBS);

	each_argument(word, call)
		if (is_release_verb(word->text) || (!installs && names_release(word->text)))
			return ACTION_RELEASE;
	if (installs)
		return ACTION_INSTALL;
	if (passes_code_on(call))
		return ACTION_OPAQUE;
	return has_argument(call, NETWORK_TOOLS) ? ACTION_SEND : kind;
}

/* An interpreter takes its code from an option such as -c or -ne, or from its input. */
static bool runs_inline_code(const struct reviewed_call *call)
{
	if (!is_interpreter(call->program))
		return false;
	each_argument(word, call) {
		const char *text = word->text;

		if (!is_option(word))
			return word->expands || text_equal(text, "-") ||
			       text_after(text, "/dev/") || text_after(text, "/proc/");
		if (text[1] == '-'
			    ? text_has_word(text, "eval print import")
			    : strchr("ceEprs", text[1]) || strchr("ceE", strchr(text, 0)[-1]))
			return true;
	}
	return !has_argument(call, "--test");
}

static unsigned action_of_call(const struct reviewed_call *call)
{
	const char *program = call->program;

	if (is_filter(call))
		return ACTION_FILTER;
	if (text_equal(program, "cd") && is_spelled_out(call))
		return ACTION_MOVE;
	if (text_is_among(program, "source .") &&
	    text_equal(path_name(operand(call, 0)), "activate"))
		return ACTION_BUILD;
	if ((call->words[0].expands && !text_equal(program, "[")) ||
	    text_is_among(program, CODE_RUNNERS))
		return ACTION_OPAQUE;
	if (text_is_among(program, FILE_TOOLS))
		return ACTION_FILES;
	if (call->count == 2 && has_argument(call, "--version -version"))
		return ACTION_BUILD;
	if (runs_inline_code(call))
		return ACTION_OPAQUE;
	if (text_is_among(program, "curl wget"))
		return action_of_download(call);
	if (text_equal(program, "git"))
		return action_of_git(*call);
	if (text_equal(program, "gh"))
		return action_of_gh(call);
	if (text_is_among(program, SQL_CLIENTS))
		return action_of_sql(call);
	if (text_is_among(program, REDIS_CLIENTS))
		return action_of_redis(*call);
	if (text_is_among(program, "createdb pg_isready"))
		return ACTION_QUERY;
	if (text_is_among(program, BUILD_TOOLS))
		return action_of_tool(call, ACTION_BUILD);
	if (text_equal(program, "terraform") && text_equal(operand(call, 0), "init"))
		return ACTION_INSTALL;
	if (names_release(program))
		return ACTION_RELEASE;
	return action_of_tool(call,
			      text_is_among(program, NETWORK_TOOLS) ? ACTION_SEND : ACTION_PROGRAM);
}

unsigned action_of_variable(const char *assignment)
{
	auto_arena struct arena arena = { 0 };
	const char *name = arena_copy(&arena, assignment, strcspn(assignment, "="));

	bool steers = text_has_word(name, STEERING_WORDS) || text_is_among(name, STEERING_NAMES);

	return steers ? ACTION_OPAQUE : ACTION_FILES;
}

/* Passes the variables and the wrappers, and returns their actions. */
static unsigned unwrap(struct reviewed_call *call)
{
	unsigned actions = 0;

	for (const char *wrapper = ""; call->count; advance(call, 1)) {
		const struct word *word = call->words;
		bool is_for_env = text_equal(wrapper, "env") && strchr(word->text, '=');

		if (is_for_env && word->expands) /* it may become a program's name too */
			actions |= ACTION_OPAQUE;
		if (is_for_env || text_equal(wrapper, "export") ||
		    (!*wrapper && word->is_assignment)) {
			actions |= action_of_variable(word->text);
			continue;
		}
		if (!text_is_among(word->text, WRAPPERS) || call->count == 1)
			break;
		wrapper = word->text;
		if (is_option(&word[1]))
			actions |= ACTION_OPAQUE;
		else if (text_equal(wrapper, "timeout") && call->count > 2 && !word[1].expands &&
			 isdigit((unsigned char)word[1].text[0]))
			advance(call, 1);
	}
	return actions;
}

unsigned action_of(const struct part *part, const char *request)
{
	struct reviewed_call call = { .words = part->words.items,
				      .count = part->words.count,
				      .program = NULL,
				      .request = request,
				      .is_piped = part->is_piped };
	unsigned actions = unwrap(&call);

	list_each(file, &part->files)
		actions |= file->expands || text_after(file->text, "/dev/tcp") ||
					   text_after(file->text, "/dev/udp")
				   ? ACTION_OPAQUE
				   : ACTION_FILES;
	if (part->documents_expand)
		actions |= ACTION_FILES;
	if (!call.count)
		return actions | ACTION_FILES;
	/* A program that is named by its path, or a module, may be the workspace's own. */
	if (strchr(call.words[0].text, '/'))
		actions |= ACTION_INSTALL;
	if (text_after(path_name(call.words[0].text), "python") && call.count > 2 &&
	    text_equal(call.words[1].text, "-m")) {
		actions |= ACTION_INSTALL;
		advance(&call, 2);
	}
	call.program = path_name(call.words[0].text);
	return actions | action_of_call(&call);
}
