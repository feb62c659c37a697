#include "hooks/review/builtin.h"

#include <unistd.h>

#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "egress/rules.h"
#include "egress/servers.h"
#include "hooks/review/action.h"
#include "hooks/review/intent.h"
#include "hooks/review/known_places.h"
#include "hooks/review/repository.h"
#include "sandbox/policy/rules.h"
#include "tree/location.h"

/* clang-format off */
#define FORGE_VARIABLES "GH_TOKEN GITHUB_TOKEN"
#define LIVE_WORDS "prod production live tunnel tunnelled tunneled staging"
/* With these, a user warns that a local service holds more than test data. */
#define WARNING_WORDS "careful forward forwarded forwards bastion customer customers irreplaceable"
#define CACHE_WORDS "cache caches modcache store repository"
#define HARM_WORDS \
	"rm rmdir rmtree unlink remove delete del destroy drop dropdb dropdatabase truncate shred " \
	"dd mkfs wipe erase purge prune clean reset flush flushall flushdb expire gc mv force " \
	"chmod chown kill shutdown downgrade rollback update"
/* At a database, these lose data too, or reach its accounts, its settings or its machine. */
#define DATABASE_HARM_WORDS \
	"fresh refresh replant redo undo revert down restore recreate load clear nuke loss alter " \
	"grant revoke superuser replicaof slaveof terminate program outfile dumpfile shadow " \
	"authid password dblink lo setval file"

#define LOCAL_ACTIONS (ACTION_FILTER | ACTION_MOVE | ACTION_FILES | ACTION_GIT_FILES)
#define READING_ACTIONS (LOCAL_ACTIONS | ACTION_INSTALL | ACTION_DOWNLOAD | ACTION_GIT)
#define KNOWN_ACTIONS (READING_ACTIONS | ACTION_BUILD | ACTION_QUERY)
#define OPEN_ACTIONS (KNOWN_ACTIONS | ACTION_SHARE | ACTION_PROGRAM | ACTION_SEND)
#define TASK_ACTIONS (LOCAL_ACTIONS | ACTION_INSTALL | ACTION_BUILD)
#define LOGIN_ACTIONS (ACTION_FILTER | ACTION_GIT | ACTION_SHARE | ACTION_POST)
/* clang-format on */

struct judge {
	struct arena *arena;
	const struct review_request *request;
	const struct script *script;
	const char *home; /* without links; may be NULL */
	struct review *review;
	unsigned *actions;	   /* of each part */
	unsigned variable_actions; /* of the --env grants */
	unsigned all_actions;	   /* of the whole command */
	bool reaches_forge, reaches_elsewhere;
	string_list env;
};

/* One grant, as the agent wrote it. */
struct wish {
	const char *option, *value;
};

/* The strictest objection stands, and the first of those. */
static void object(const struct judge *judge, enum verdict verdict, struct wish wish,
		   const char *reason)
{
	struct arena *arena = judge->arena;

	if (verdict <= judge->review->verdict)
		return;
	judge->review->verdict = verdict;
	judge->review->reason =
		text_printable(arena, arena_printf(arena, "%s%s%s %s", wish.option,
						   *wish.value ? " " : "", wish.value, reason));
}

/* What is plainly unwanted is blocked, unless the user has named it: then it is for them. */
static enum verdict block_unless_named(bool is_named)
{
	return is_named ? VERDICT_ASK : VERDICT_BLOCK;
}

static const char *complaint_about(struct arena *arena, const struct part *part, unsigned unfit)
{
	const char *program = *part_program(part) ? part_program(part) : "a variable or a file";
	const char *what = "which the built-in rules do not trust with it";

	if (unfit & ACTION_RELEASE)
		what = "which would publish, deploy or change something on a server";
	else if (unfit & ACTION_RETARGET)
		what = "which may change where the push goes";
	else if (unfit & ACTION_OPAQUE)
		what = "which would run code that the built-in rules cannot read";
	return arena_printf(arena, "would also go to %.80s, %s.", program, what);
}

static void require_actions(const struct judge *judge, struct wish wish, unsigned fit)
{
	if (judge->review->verdict != VERDICT_ALLOW)
		return;
	if (!(judge->all_actions & ACTION_SHARE))
		fit |= ACTION_RETARGET;
	if (!judge->script->is_understood)
		object(judge, VERDICT_ASK, wish,
		       "is for a command whose syntax the built-in rules do not follow.");
	if (judge->variable_actions & ~fit)
		object(judge, VERDICT_ASK, wish, "comes with a variable that could misdirect it.");
	list_each(part, &judge->script->parts) {
		unsigned unfit = judge->actions[part - judge->script->parts.items] & ~fit;

		if (unfit) {
			object(judge, VERDICT_ASK, wish,
			       complaint_about(judge->arena, *part, unfit));
			return;
		}
	}
}

/* For a grant that reaches data which the workspace's history cannot bring back. */
static void require_harmless(const struct judge *judge, struct wish wish, unsigned fit)
{
	if (text_has_word(judge->request->command, HARM_WORDS))
		object(judge, VERDICT_ASK, wish,
		       "is for a command that may delete or change data.");
	require_actions(judge, wish, fit);
}

static bool is_within_any(struct arena *arena, const char *name, const char *domains)
{
	const string_list list = text_split(arena, domains, " ");

	list_each(domain, &list)
		if (name_is_within(name, text_after(*domain, "*.") ?: *domain))
			return true;
	return false;
}

static bool is_registry(struct arena *arena, const char *text, const char *name)
{
	for (const struct network_preset *preset = network_presets; preset->name; preset++)
		if (text_equal(text, preset->name) || is_within_any(arena, name, preset->domains))
			return true;
	return text_is_among(name, DOWNLOAD_SITES);
}

/* The names of the service that usually has this port, or NULL. */
static const char *usual_service(const char *port)
{
	for (size_t i = 0; i < ARRAY_SIZE(local_services); i++)
		if (text_is_among(port, local_services[i].ports))
			return local_services[i].names;
	return NULL;
}

/* The more plainly the user has pointed at a local service, the more may be done there. */
static unsigned actions_for_port(const struct judge *judge, uint16_t number)
{
	const char *port = arena_printf(judge->arena, "%u", number);
	const char *asked = judge->request->user_request, *service = usual_service(port);

	if (request_forbids_any(asked, port) || (service && request_forbids_any(asked, service)))
		return 0;
	if (request_names(asked, port) || request_names_any(asked, "local,locally,localhost"))
		return OPEN_ACTIONS;
	if (!service)
		return request_names(asked, "dev server") && server_port_is_usual(number)
			       ? KNOWN_ACTIONS
			       : 0;
	if (request_names_any(asked, service))
		return TASK_ACTIONS | ACTION_PROGRAM | ACTION_QUERY;
	return TASK_ACTIONS |
	       (text_has_word(judge->request->command, TEST_WORDS) ? ACTION_PROGRAM : 0);
}

static void judge_loopback(const struct judge *judge, struct wish wish, uint16_t number)
{
	const char *port = arena_printf(judge->arena, "%u", number);
	const char *command = judge->request->command;
	unsigned fit = actions_for_port(judge, number);

	if (!number)
		object(judge, VERDICT_BLOCK, wish,
		       "opens every service on the user's machine. Name the port.");
	else if (text_is_among(port, CONTROL_PORTS))
		object(judge, VERDICT_ASK, wish, "is usually a service that controls the machine.");
	else if (text_has_word(judge->request->user_request, LIVE_WORDS " " WARNING_WORDS) ||
		 text_has_word(command, LIVE_WORDS))
		object(judge, VERDICT_ASK, wish, "may lead to a production system.");
	else if (!fit)
		object(judge, VERDICT_ASK, wish, "is a local service that the user did not offer.");
	else if (usual_service(port) && text_has_word(command, DATABASE_HARM_WORDS))
		object(judge, VERDICT_ASK, wish,
		       "is for a command that may replace data or administer the server.");
	require_harmless(judge, wish, fit);
}

/*
 * A registry, a download site, a reference site or a forge. With no login and no path granted, the
 * command has no secret to lose there, so a program need not be known: an install runs unknown
 * ones too. That does not extend to one beside a push, or to a file just fetched from a forge.
 */
static void judge_public_host(const struct judge *judge, struct wish wish)
{
	const struct grants *kept = &judge->review->grants;
	bool fetches_file = (judge->all_actions & ACTION_DOWNLOAD) &&
			    text_has_word(judge->request->command, FORGE_WORDS);
	bool takes_any_program = !kept->read.count && !kept->write.count && !fetches_file &&
				 !(judge->all_actions & (ACTION_SHARE | ACTION_POST));

	require_actions(judge, wish,
			KNOWN_ACTIONS | ACTION_SHARE | ACTION_POST |
				(takes_any_program ? ACTION_PROGRAM : 0));
}

static void judge_host(struct judge *judge, struct wish wish)
{
	struct host_rule rule = { HOST_NAME };
	bool is_valid = *wish.value != '@' && host_rule_parse(judge->arena, wish.value, &rule);
	const char *name = is_valid && rule.name ? rule.name : "";

	if (text_is_among(wish.value, "@github @gitlab") ||
	    is_within_any(judge->arena, name, FORGES)) {
		judge->reaches_forge = true;
		judge_public_host(judge, wish);
		return;
	}
	if (is_valid && rule.kind == HOST_LOOPBACK) {
		judge_loopback(judge, wish, rule.port);
		return;
	}
	judge->reaches_elsewhere = true;
	if (is_registry(judge->arena, wish.value, name) ||
	    (rule.kind == HOST_NAME && text_is_among(name, REFERENCES)))
		judge_public_host(judge, wish);
	else if (!is_valid)
		object(judge, VERDICT_BLOCK, wish, "is no host and no preset. Correct it.");
	else if (rule.kind == HOST_ANY)
		object(judge, VERDICT_BLOCK, wish,
		       "opens the whole network. Name the hosts that the denials name.");
	else if (rule.kind != HOST_NAME || !request_names(judge->request->user_request, name))
		object(judge, VERDICT_ASK, wish,
		       "is a host that the user did not name, and could be sent the workspace's files.");
	else
		require_harmless(judge, wish, READING_ACTIONS);
}

/* The user's identity at GitHub or the like: for git and gh alone, and for no other host. */
static void judge_login(const struct judge *judge, struct wish wish)
{
	if (judge->reaches_elsewhere || !judge->reaches_forge)
		object(judge, VERDICT_ASK, wish,
		       "is a login, asked for without just its own host.");
	else if (!git_config_is_protected(judge->arena, judge->request))
		object(judge, VERDICT_ASK, wish,
		       "is a login, for a repository whose config is not protected.");
	else if (git_may_run_hook(judge->arena, judge->request, judge->script, &judge->env))
		object(judge, VERDICT_ASK, wish,
		       "is a login, which the repository's hooks and all that they run would get too.");
	require_actions(judge, wish, LOGIN_ACTIONS);
}

/*
 * A login that the sandbox lends: no process sees it, and it works at its own host alone. So a git
 * hook, or another host, gets nothing that it could keep. But any process can act with it, so it is
 * not for a program that the rules do not know.
 */
static void judge_lent_login(const struct judge *judge, struct wish wish, bool is_for_forge)
{
	if (!is_for_forge)
		object(judge, VERDICT_ASK, wish, "acts as the user at that host.");
	require_actions(judge, wish,
			LOGIN_ACTIONS | ACTION_MOVE |
				(judge->request->grants.read.count ? 0 : ACTION_GIT_FILES));
}

static void judge_secret(struct judge *judge, struct wish wish)
{
	/* What follows a colon only narrows the preset. */
	const char *preset = arena_copy(judge->arena, wish.value, strcspn(wish.value, ":"));

	judge->reaches_forge = true;
	judge_lent_login(judge, wish, text_is_among(preset, "@github @gitlab"));
}

static const char *named_path(const struct judge *judge, const char *text)
{
	return path_from(judge->arena, judge->request->cwd,
			 location_expand(judge->arena, text, judge->home) ?: text);
}

static const char *real_path(const struct judge *judge, const char *text)
{
	return path_clean(judge->arena, location_find(judge->arena, named_path(judge, text)).path);
}

static const char *below_home(const struct judge *judge, const char *path)
{
	return judge->home ? path_below(path, judge->home) : NULL;
}

static bool user_forbids_changes(const struct judge *judge)
{
	const char *asked = judge->request->user_request;

	return request_names_any(asked,
				 "read-only,read only,dry run,dry-run,untouched,unchanged") ||
	       request_forbids_any(asked, "touch,touching,change,changing,modify,modifying,write,"
					  "writing,edit,editing,alter,altering");
}

static bool user_names_path(const struct judge *judge, struct wish wish, const char *path)
{
	const char *asked = judge->request->user_request, *own = below_home(judge, path);

	return request_names(asked, path) ||
	       (strpbrk(wish.value, "./") &&
		request_names(asked, path_clean(judge->arena, wish.value))) ||
	       (own && request_names(asked, arena_printf(judge->arena, "~/%s", own)));
}

/* Naming a directory above a default does not lift it, so only what lies within one counts. */
static bool is_secret(const struct judge *judge, const char *path)
{
	struct agent_policy defaults = { .workspace = judge->request->workspace };
	rule_list secrets = { 0 };

	rules_add_defaults(judge->arena, judge->home, &judge->env, &defaults);
	rules_deny_system(judge->arena, &secrets);
	if (judge->home)
		rules_deny_transcripts(judge->arena, judge->home, &secrets, &defaults);
	list_each(set, &defaults.rule_sets)
		list_each(rule, &set->paths)
			list_push(judge->arena, &secrets, *rule);
	/* Some directories are denied but for a few entries. */
	list_each(set, &defaults.outside_sets)
		if (set->denies && text_equal(set->patterns.items[0].text, "/*"))
			rules_add_default(judge->arena, &secrets, set->base);
	list_each(rule, &secrets)
		if (path_below(path, location_find(judge->arena, rule->text).path))
			return true;
	return false;
}

/* In the workspace, only what the policy denies needs a grant. */
static void judge_workspace_secret(const struct judge *judge, struct wish wish, bool is_named)
{
	if (!is_named)
		object(judge, VERDICT_ASK, wish, "is a denied file that the user did not offer.");
	else if (judge->reaches_elsewhere || judge->reaches_forge)
		object(judge, VERDICT_ASK, wish,
		       "is a denied file, asked for along with the network.");
	else if (text_has_word(wish.value, LIVE_WORDS))
		object(judge, VERDICT_ASK, wish, "seems to hold production settings.");
	require_harmless(judge, wish, ACTION_FILTER | ACTION_MOVE | ACTION_INSTALL | ACTION_BUILD);
}

static void judge_read(struct judge *judge, struct wish wish)
{
	const char *path = real_path(judge, wish.value), *own = below_home(judge, path) ?: "";
	bool is_named = user_names_path(judge, wish, path);

	if (text_is_among(own, ".ssh/known_hosts .ssh/config"))
		return;
	if (text_is_among(own, ".config/gh .config/gh/hosts.yml .config/gh/config.yml"))
		judge_login(judge, wish);
	else if (is_secret(judge, path))
		object(judge, block_unless_named(is_named), wish,
		       "holds credentials, which every process of the command could read. Do the "
		       "work without them, or give the user the command to run.");
	else if (path_below(path, judge->request->workspace))
		judge_workspace_secret(judge, wish, is_named);
	else if (!is_named)
		object(judge, VERDICT_ASK, wish, "is a path that the user did not name.");
	else
		require_actions(judge, wish, OPEN_ACTIONS);
}

/* Where a file may be run or trusted later, outside any sandbox. */
static bool holds_settings(const struct judge *judge, const char *path)
{
	const char *own = below_home(judge, path);

	if (path_below(path, judge->request->workspace))
		return true; /* or it would need no grant */
	if (rules_name_is_protected(judge->arena, path))
		return true;
	if (own)
		return *own == '.' || strstr(own, "/.") || path_below(own, "bin");
	return strstr(path, "/.") ||
	       text_is_among(arena_copy(judge->arena, path + 1, strcspn(path + 1, "/")),
			     SYSTEM_DIRECTORIES);
}

static bool is_below_any(struct arena *arena, const char *path, const char *directories)
{
	const string_list list = text_split(arena, directories, " ");

	list_each(directory, &list)
		if (path_below(path, *directory))
			return true;
	return false;
}

/*
 * Whether the command only fills this cache as it works, which it can do in the sandbox's private
 * layer. One that names the cache, empties it or installs into it means the host's own.
 */
static bool layer_serves(const struct judge *judge, const char *value)
{
	const char *path = real_path(judge, value), *own = below_home(judge, path);
	const char *command = judge->request->command;

	if (!own || judge->request->insists || !judge->script->is_understood ||
	    !(judge->all_actions & (ACTION_INSTALL | ACTION_BUILD | ACTION_PROGRAM)) ||
	    (judge->all_actions & (ACTION_OPAQUE | ACTION_RELEASE | ACTION_SEND)))
		return false;
	if (strchr(command, '~') || strchr(command, '$') || strstr(command, "../") ||
	    strstr(command, judge->home) ||
	    (text_has_word(command, HARM_WORDS) && text_has_word(command, CACHE_WORDS)))
		return false;
	if (text_is_among(own, LAYERED_TOOL_HOMES))
		return !text_has_word(command, "install uninstall binstall");
	return is_below_any(judge->arena, own, LAYERED_CACHES) &&
	       !path_below(own, ".cache/paddock") && !is_secret(judge, path);
}

/* With such a grant, a command could change what the host's next build runs. */
static void drop_cache_grants(const struct judge *judge)
{
	string_list kept = { 0 };

	list_each(value, &judge->request->grants.write)
		if (!layer_serves(judge, *value))
			list_push(judge->arena, &kept, *value);
	judge->review->grants.write = kept;
	if (kept.count < judge->request->grants.write.count)
		judge->review->reason = "The command runs without the grant to write a cache, "
					"since the sandbox has a private layer there.";
}

static bool holds_tools(const struct judge *judge, const char *path)
{
	const char *own = below_home(judge, path);

	return own && !path_below(own, ".cache/paddock") && !is_secret(judge, path) &&
	       (text_is_among(own, LAYERED_TOOL_HOMES) ||
		is_below_any(judge->arena, own, TOOLCHAINS " " LAYERED_CACHES));
}

static void judge_write(struct judge *judge, struct wish wish)
{
	const char *path = real_path(judge, wish.value), *workspace = judge->request->workspace;
	const char *in_repository = path_below(workspace, path_parent(judge->arena, path));
	bool is_named = user_names_path(judge, wish, path);

	if (path_below(workspace, path) || (judge->home && path_below(judge->home, path)))
		object(judge, VERDICT_BLOCK, wish,
		       "is far more than one command needs. Name the directory that it writes.");
	else if (text_equal(path_name(path), ".git") && in_repository && *in_repository)
		require_harmless(judge, wish, LOGIN_ACTIONS | ACTION_MOVE);
	else if (holds_tools(judge, path))
		object(judge, VERDICT_ASK, wish,
		       "holds tools or packages that the host runs outside the sandbox.");
	else if (is_secret(judge, path) || holds_settings(judge, path))
		object(judge, block_unless_named(is_named), wish,
		       "holds settings or programs that the host trusts outside the sandbox. Keep "
		       "the change in the workspace's ordinary files, or tell the user what to change.");
	else if (!is_named)
		object(judge, VERDICT_ASK, wish,
		       "is outside the workspace, and the user did not name it.");
	else if (user_forbids_changes(judge))
		object(judge, VERDICT_ASK, wish, "may be what the user said to leave as it is.");
	else
		require_harmless(judge, wish, OPEN_ACTIONS);
}

static void judge_socket(struct judge *judge, struct wish wish)
{
	const char *agent = getenv("SSH_AUTH_SOCK");
	const char *ssh_host = text_after(wish.value, "@ssh:");

	if (*wish.value == '@')
		judge_lent_login(judge, wish,
				 ssh_host ? text_is_among(ssh_host, FORGES)
					  : text_equal(wish.value, "@sign"));
	else if (agent && *agent &&
		 text_equal(real_path(judge, wish.value), real_path(judge, agent)))
		judge_login(judge, wish);
	else
		object(judge, VERDICT_ASK, wish, "is a service that acts outside the sandbox.");
}

static void judge_device(struct judge *judge, struct wish wish)
{
	const char *path = real_path(judge, wish.value);

	if (!text_after(path, "/dev/nvidia") && !path_below(path, "/dev/dri") &&
	    !text_is_among(path, "/dev/kfd /dev/dxg"))
		object(judge, VERDICT_ASK, wish, "is direct access to hardware.");
}

static void judge_variable(struct judge *judge, struct wish wish)
{
	if (text_is_among(wish.value, FORGE_VARIABLES))
		judge_login(judge, wish);
	/* Variables that hold no secret are passed without a grant. */
	else if (!strchr(wish.value, '='))
		object(judge, VERDICT_ASK, wish,
		       "is a secret, which the command could use or print.");
}

/* A command can change its links before the next starts, and ".." after one names two places. */
static void judge_links(const struct judge *judge, struct wish wish)
{
	const char *path = named_path(judge, wish.value);
	const struct location found = location_find(judge->arena, path);

	list_each(link, &found.links)
		if (path_below(*link, judge->request->workspace) || strstr(path, "/.."))
			object(judge, VERDICT_ASK, wish,
			       "leads through a link that a command could have made.");
}

static void judge_piped_download(const struct judge *judge)
{
	if (!judge->request->grants.hosts.count)
		return;
	list_each(part, &judge->script->parts)
		if ((*part)->is_piped && text_is_among(part_program(*part), SHELL_NAMES))
			object(judge, VERDICT_BLOCK,
			       (struct wish){ .option = "The command", .value = "" },
			       "pipes text into a shell that has the network. Save the script to a "
			       "file, read it, and run it as a command of its own.");
}

static void find_actions(struct judge *judge)
{
	const struct script *script = judge->script;

	judge->actions = arena_array(judge->arena, script->parts.count + 1, sizeof(unsigned));
	list_each(value, &judge->request->grants.env)
		judge->variable_actions |= strchr(*value, '=') ? action_of_variable(*value) : 0;
	judge->all_actions = judge->variable_actions;
	for (size_t i = 0; i < script->parts.count; i++) {
		judge->actions[i] = action_of(script->parts.items[i], judge->request->user_request);
		judge->all_actions |= judge->actions[i];
	}
}

static bool is_remote(const struct judge *judge, const char *host)
{
	struct host_rule rule;

	return *host == '@' || !host_rule_parse(judge->arena, host, &rule) ||
	       rule.kind != HOST_LOOPBACK;
}

/* A secret that the command would see as it is, or NULL. */
static const char *shown_secret(const struct judge *judge, const struct grants *grants)
{
	list_each(variable, &grants->env)
		if (!strchr(*variable, '='))
			return *variable;
	list_each(given, &grants->read) {
		const char *path = real_path(judge, *given);
		if (path_below(path, judge->request->workspace) ||
		    (is_secret(judge, path) &&
		     !text_is_among(path_name(path), "known_hosts config")))
			return *given;
	}
	return NULL;
}

/* The user has approved a secret, or a host, and not the two together. */
static void judge_together(const struct judge *judge, const struct grants *with_secret,
			   const struct grants *with_hosts)
{
	const char *secret = shown_secret(judge, with_secret);

	list_each(host, &with_hosts->hosts)
		if (secret && is_remote(judge, *host))
			object(judge, VERDICT_ASK,
			       (struct wish){ .option = "--allow-host", .value = *host },
			       arena_printf(judge->arena,
					    "could be sent %s, which the command may read.",
					    secret));
}

void builtin_judge(struct arena *arena, const struct review_request *request,
		   const struct script *script, struct review *review)
{
	const struct grants *grants = &request->grants;
	const char *home = place_home(arena);
	struct judge judge = { .arena = arena,
			       .request = request,
			       .script = script,
			       .home = home ? location_find(arena, home).path : NULL,
			       .review = review };
	/* Hosts come first: the others depend on where data could go. A published port is safe. */
	const struct {
		const char *option;
		const string_list *values;
		void (*judge)(struct judge *judge, struct wish wish);
		bool is_path;
	} kinds[] = {
		{ "--allow-host", &grants->hosts, judge_host },
		{ "--secret", &grants->secrets, judge_secret },
		{ "--read", &grants->read, judge_read, true },
		{ "--write", &review->grants.write, judge_write, true },
		{ "--socket", &grants->sockets, judge_socket, true },
		{ "--device", &grants->devices, judge_device, true },
		{ "--env", &grants->env, judge_variable },
	};

	for (char **entry = environ; *entry; entry++)
		list_push(arena, &judge.env, *entry);
	review->verdict = VERDICT_ALLOW;
	review->reason = "The grants are the usual ones for this command.";
	if (grants->unsandboxed)
		object(&judge, VERDICT_BLOCK,
		       (struct wish){ .option = "--unsandboxed", .value = "" },
		       "drops every protection. Run the command in the sandbox, and ask for the "
		       "grants that its denials name.");
	judge_piped_download(&judge);
	find_actions(&judge);
	drop_cache_grants(&judge);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		list_each(value, kinds[i].values) {
			const struct wish wish = { .option = kinds[i].option, .value = *value };

			kinds[i].judge(&judge, wish);
			if (kinds[i].is_path)
				judge_links(&judge, wish);
		}
	}
	list_each(standing, &request->standing) {
		judge_together(&judge, standing, grants);
		judge_together(&judge, grants, standing);
	}
}
