#include "sandbox/host/tool_settings.h"

#include "base/error.h"
#include "base/inputs.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "deny/holding.h"
#include "deny/masks/shown_file.h"
#include "deny/match/rules.h"
#include "deny/scan/named.h"
#include "git/config.h"
#include "git/staged.h"
#include "sandbox/host/system_files.h"
#include "sandbox/host/tool_files.h"
#include "sandbox/policy/rules.h"
#include "secrets/placeholder.h"
#include "tree/location.h"

#define FILE_SIZE_MAX ((size_t)1 << 20)
#define INCLUDED_FILES_MAX 256

struct guard {
	struct arena *arena;
	struct agent_policy *agent;
	struct findings *found;
	const char *home;
	struct location_tree tree;
	const region_list *regions;	 /* of a sandbox on the host, */
	const struct mount_tree *mounts; /* or else of a container */
	rule_list denied;
	string_list included;	/* by git's settings */
	struct git_files shown; /* what a command can read, once there is a plan */
	struct git_staged staged;
	struct settings_inquiry *inquiry; /* if it only asks what the copies hide */
};

/* One file, under the name that its tool knows. */
struct settings_pass {
	const char *path;
	enum settings_format format;
	bool is_included, is_projects, is_repositorys;
	struct location found;
	struct bytes text;
};

static struct guard guard_of(struct arena *arena, struct agent_policy *agent,
			     struct findings *found, const region_list *regions,
			     const struct mount_tree *mounts)
{
	return (struct guard){
		.arena = arena,
		.agent = agent,
		.found = found,
		.tree = mount_tree_locations(mounts, &found->known_files),
		.regions = regions,
		.mounts = mounts,
	};
}

/* Whether a command may make or change the file as its own. */
static bool is_commands(const struct guard *self, const char *path)
{
	if (path_below(path, self->agent->workspace))
		return true;
	if (self->mounts)
		return mount_tree_source_of(self->mounts, path)->writable;
	const struct region *region = tree_find(self->regions, path);
	return region->writable && region->kind != REGION_CACHE;
}

/* It could lead to any file, and a bundle holds its copies whether or not they may be shown. */
static bool has_planted_link(const struct guard *self, const struct location *found)
{
	list_each(link, &found->links)
		if (is_commands(self, *link))
			return true;
	return false;
}

static bool is_lifted(const struct guard *self, const struct settings_pass *file)
{
	list_each(exemption, &self->agent->exemptions)
		if (text_equal(exemption->path, file->found.path) ||
		    text_equal(exemption->path, file->path))
			return true;
	return false;
}

static int read_settings(const struct guard *self, struct settings_pass *file)
{
	TRY(location_load(self->arena, file->path, &self->tree, &file->found, &file->text));
	return file->text.size > FILE_SIZE_MAX ? -EFBIG : 0;
}

/* With `copy`, that is what the mask holds. */
static void deny(struct guard *self, const char *path, const struct supplied_file *copy)
{
	rules_add_default(self->arena, &self->denied, path);
	if (copy)
		list_push(self->arena, &self->found->files,
			  { path, copy->content, true, copy->is_whole, copy->original,
			    copy->is_faithful });
}

/* A link that leads into the system's directories is masked itself, so both names get the copy. */
static void deny_by_both_names(struct guard *self, const struct settings_pass *file,
			       const struct supplied_file *copy)
{
	struct arena *arena = self->arena;

	deny(self, file->found.path, copy);
	if (!file->found.links.count)
		return;
	const char *parent =
		location_find_in(arena, path_parent(arena, file->path), &self->tree).path;
	const char *link = path_join(arena, parent, path_name(file->path));
	if (!text_equal(link, file->found.path))
		deny(self, link, copy);
}

/* Tokens are often kept apart from the settings that are shared, in a file that those include. */
static void note_includes(struct guard *self, const struct settings_pass *file)
{
	struct arena *arena = self->arena;
	const char *home = arena_printf(arena, "HOME=%s", self->home ?: "");
	const string_list env = { .items = &home, .count = self->home != NULL };
	const struct git_files files = { .tree = &self->tree, .env = &env };
	pair_list entries = { 0 };

	git_config_parse(arena, file->text, &entries);
	list_each(entry, &entries) {
		const char *path =
			git_config_included(arena, &files, entry, path_parent(arena, file->path));
		if (!path)
			continue;
		path = path_clean(arena, path);
		if (self->included.count < INCLUDED_FILES_MAX &&
		    !string_list_has(&self->included, path))
			list_push(self->arena, &self->included, path);
	}
}

/* What a command could commit or change takes no placeholder. */
static enum redaction redact_file(const struct guard *self, const struct settings_pass *file,
				  struct bytes text, struct redacted_settings *copy)
{
	struct redaction_terms terms = { .format = file->format,
					 .reach = file->is_projects ? REDACT_EVIDENT
								    : REDACT_DOUBTFUL };

	if (!file->is_projects && !file->is_repositorys &&
	    !path_below(file->found.path, self->agent->workspace)) {
		terms.workspace = self->agent->workspace;
		terms.bound = self->agent->network.secrets;
	}
	return redact(self->arena, &terms, text, copy);
}

static void guard_present(struct guard *self, const struct settings_pass *file, bool is_read)
{
	struct redacted_settings shown = { 0 };
	enum redaction result =
		is_read ? redact_file(self, file, file->text, &shown) : REDACTION_IMPOSSIBLE;
	struct supplied_file copy = { .original = file->found.path, .content = shown.content };
	bool is_planted = has_planted_link(self, &file->found);
	bool is_own = is_planted || is_commands(self, file->found.path);
	bool has_copy = result != REDACTION_IMPOSSIBLE && !is_planted;

	copy.is_whole = result == REDACTION_NEEDLESS;
	if (has_copy && file->format == SETTINGS_GIT && !(is_own && file->is_included))
		note_includes(self, file);
	if (!copy.is_whole || !is_own)
		deny_by_both_names(self, file, has_copy ? &copy : NULL);
}

static void guard_absent(struct guard *self, const struct settings_pass *file)
{
	static char nothing[1];
	const struct supplied_file empty = { .content.data = nothing };

	/* `npm login` makes one with a token, so it is denied wherever it would be. */
	if (is_commands(self, file->found.path) && file->format != SETTINGS_NPM)
		return;
	/* Git gives up at an included file that it may not read. */
	deny(self, file->found.path, file->is_included ? &empty : NULL);
}

static void guard_file(struct guard *self, struct settings_pass file)
{
	int r = read_settings(self, &file);

	if (is_lifted(self, &file) || tree_is_kernels(file.found.path))
		return;
	if (file.found.type == S_IFREG)
		guard_present(self, &file, r >= 0);
	else if (!file.found.type)
		guard_absent(self, &file);
}

/* The lines of `text` that its redacted copy lacks. */
static const char *secret_lines(struct arena *arena, struct bytes text, struct bytes copy)
{
	const string_list lines = text_split(arena, text.data, "\r\n"),
			  kept = text_split(arena, copy.data, "\r\n");
	CLEANUP(map_release) struct map is_kept = { 0 };
	string_list secrets = { 0 };

	list_each(line, &kept)
		map_put_text(&is_kept, *line, line);
	list_each(line, &lines)
		if (!map_get_text(&is_kept, *line))
			list_push(arena, &secrets, *line);
	return text_join(arena, &secrets, "\n");
}

/*
 * A file with a committed password stays ordinary while a command edits the rest of it. The blob
 * must have just the same secrets: with more, a command could stage a whole list of guesses.
 */
static bool has_same_secrets(const struct guard *self, const struct settings_pass *file,
			     struct bytes copy, struct bytes blob)
{
	struct arena *arena = self->arena;
	struct redacted_settings blob_copy;

	return copy.data && blob.data && blob.size <= FILE_SIZE_MAX &&
	       redact_file(self, file, blob, &blob_copy) == REDACTION_DONE &&
	       text_equal(secret_lines(arena, file->text, copy),
			  secret_lines(arena, blob, blob_copy.content));
}

/* Returns whether a project's file is to be hidden, and says if git may take its copy for it. */
static bool consult_git(struct guard *self, const struct settings_pass *file,
			struct supplied_file *copy)
{
	const struct bytes blob =
		git_staged_content(self->arena, &self->shown, &self->staged, file->found.path);

	if (git_is_stored_as(file->text, blob) || has_same_secrets(self, file, copy->content, blob))
		return false;
	/* Other tools fail on a file that they cannot read. npm goes on, to the public registry. */
	copy->is_faithful = copy->content.data &&
			    (file->format == SETTINGS_NPM || git_is_stored_as(copy->content, blob));
	return true;
}

/* Unlike the home directory's, these cost no mount unless they hold a secret at the start. */
static void guard_if_secret(struct guard *self, struct settings_pass file)
{
	struct redacted_settings shown = { 0 };
	int r = read_settings(self, &file);

	if ((r < 0 && r != -EFBIG) || is_lifted(self, &file) || tree_is_kernels(file.found.path))
		return;
	if (r < 0)
		return deny(self, file.found.path, NULL);
	enum redaction result = redact_file(self, &file, file.text, &shown);
	struct supplied_file copy = { .content = shown.content };
	if (file.format == SETTINGS_GIT && !is_commands(self, file.found.path))
		note_includes(self, &file);
	if (result == REDACTION_NEEDLESS || (file.is_projects && !consult_git(self, &file, &copy)))
		return;
	bool has_copy = result == REDACTION_DONE && !has_planted_link(self, &file.found);
	deny(self, file.found.path, has_copy ? &copy : NULL);
}

static void add_rules(const struct guard *self)
{
	rules_add_set(self->arena, self->agent,
		      (struct rule_set){ .access = ACCESS_DENIED,
					 .built_in = true,
					 .paths = self->denied,
					 .allows_copies = true });
}

/* Git runs too often, and reads too few of other tools' settings, to be told of unasked. */
static void note_hidden(struct guard *self, struct settings_pass file)
{
	struct settings_inquiry *inquiry = self->inquiry;
	struct redacted_settings copy = { 0 };
	string_list names = { 0 };

	if (read_settings(self, &file) < 0 || is_lifted(self, &file) ||
	    redact_file(self, &file, file.text, &copy) != REDACTION_DONE)
		return;
	if (file.format == SETTINGS_GIT)
		note_includes(self, &file);
	list_each(name, &copy.names)
		if (file.format != SETTINGS_GIT ||
		    memmem(inquiry->text.data, inquiry->text.size, *name, strlen(*name)))
			list_push(self->arena, &names, *name);
	if (copy.lacks_login && inquiry->was_refused)
		list_push(self->arena, &names, "the logins");
	if (names.count)
		list_push(
			self->arena, &inquiry->hidden,
			{ .key = file.path, .value = placeholder_list_names(self->arena, &names) });
}

typedef void guard_action(struct guard *self, struct settings_pass file);

static void guard_moved(struct guard *self, guard_action *act, const struct tool_file *file,
			const char *moved, const char *usual)
{
	if (moved && *moved == '/' &&
	    !text_equal(moved = path_join(self->arena, moved, file->below), usual))
		act(self, (struct settings_pass){ .path = moved, .format = file->format });
}

/* The command's variables in `env` may move a file, and so may the caller's own, if they differ. */
static void guard_table(struct guard *self, const struct tool_file *file, const string_list *env,
			bool is_callers)
{
	bool is_home = file == tool_files_of_home;
	guard_action *act = self->inquiry ? note_hidden : is_home ? guard_file : guard_if_secret;
	size_t next = self->included.count;

	for (; file->name || file->variable; file++) {
		if (self->inquiry && !tool_file_is_named(file, self->inquiry->text))
			continue;
		const char *usual =
			file->name ? path_join(self->arena, is_home ? self->home : "/", file->name)
				   : "";
		const char *moved = file->variable ? env_lookup(env, file->variable) : NULL;
		const char *callers =
			file->variable && is_callers ? input_variable(file->variable) : NULL;

		if (*usual)
			act(self, (struct settings_pass){ .path = usual, .format = file->format });
		guard_moved(self, act, file, moved, usual);
		if (callers && !text_equal(callers, moved ?: ""))
			guard_moved(self, act, file, callers, usual);
	}
	for (; next < self->included.count; next++)
		act(self, (struct settings_pass){ .path = self->included.items[next],
						  .format = SETTINGS_GIT,
						  .is_included = true });
}

void tool_settings_guard_host(struct arena *arena, const char *home, struct sandbox *sandbox,
			      struct findings *found)
{
	struct guard self = guard_of(arena, &sandbox->config.agent, found, &sandbox->regions, NULL);
	bool is_callers = sandbox->home && text_equal(home, sandbox->home);

	self.home = home;
	guard_table(&self, tool_files_of_home,
		    is_callers ? &sandbox->config.process->env : &(string_list){ 0 }, is_callers);
	add_rules(&self);
}

void tool_settings_guard_system(struct arena *arena, struct sandbox *sandbox,
				struct findings *found)
{
	struct guard self = guard_of(arena, &sandbox->config.agent, found, &sandbox->regions, NULL);

	self.home = sandbox->home;
	guard_table(&self, tool_files_of_system, &sandbox->config.process->env, true);
	add_rules(&self);
}

static struct settings_pass project_settings(struct arena *arena, const char *path)
{
	const struct tool_file *file = tool_files_of_project;

	while (!text_equal(file->name, path_name(path)))
		file++;
	return (struct settings_pass){ .path = path_join(arena, path, file->below ?: ""),
				       .format = file->format,
				       .is_projects = true };
}

/* npm's secrets are logins, which most commands do not need. */
static void note_stripped(struct guard *self, const struct tool_file *kind)
{
	struct settings_inquiry *inquiry = self->inquiry;
	struct settings_pass file = project_settings(
		self->arena, path_join(self->arena, self->agent->workspace, kind->name));
	struct redacted_settings shown = { 0 };

	if (!tool_file_is_named(kind, inquiry->text) ||
	    (kind->format == SETTINGS_NPM && !inquiry->was_refused) ||
	    read_settings(self, &file) < 0 || is_lifted(self, &file) ||
	    redact_file(self, &file, file.text, &shown) != REDACTION_DONE)
		return;
	self->shown = *git_files_of_host(self->arena);
	if (consult_git(self, &file, &(struct supplied_file){ .content = shown.content }))
		list_push(self->arena, &inquiry->stripped,
			  path_shorten(file.path, self->agent->workspace));
}

void tool_settings_inquire(struct arena *arena, const struct sandbox *sandbox,
			   struct settings_inquiry *inquiry)
{
	struct agent_policy agent = sandbox->config.agent;
	struct findings found = { 0 };
	struct guard self = guard_of(arena, &agent, &found, &sandbox->regions, NULL);

	self.home = sandbox->home;
	self.inquiry = inquiry;
	if (sandbox->origin == ORIGIN_HOST && sandbox->home)
		guard_table(&self, tool_files_of_home, &sandbox->config.process->env, true);
	for (const struct tool_file *kind = tool_files_of_project;
	     sandbox->origin == ORIGIN_HOST && kind->name; kind++)
		note_stripped(&self, kind);
}

string_list tool_settings_sought(struct arena *arena)
{
	string_list names = { 0 };

	for (const struct tool_file *file = tool_files_of_project; file->name; file++)
		list_push(arena, &names, file->name);
	return names;
}

void tool_settings_guard_found(struct arena *arena, const struct repositories *repositories,
			       struct deny_plan *plan, struct agent_policy *agent)
{
	struct guard self = guard_of(arena, agent, &plan->found, NULL, plan->tree);
	const string_list names = tool_settings_sought(arena);
	const string_list found = deny_find_named(arena, plan, &names);
	LIST(struct settings_pass) files = { 0 };
	struct map seen = { 0 };

	self.shown = (struct git_files){ .tree = &self.tree,
					 .is_masked = repository_is_masked,
					 .context = plan };
	list_each(path, &repositories->configs)
		list_push(arena, &files, { *path, SETTINGS_GIT, .is_repositorys = true });
	list_each(path, &repositories->includes)
		list_push(arena, &files,
			  { path_clean(arena, *path), SETTINGS_GIT, .is_projects = true });
	/* What a package was published with is no secret of the user's. */
	list_each(path, &found)
		if (!path_lies_in(path_shorten(*path, agent->workspace), "node_modules"))
			list_push(arena, &files, project_settings(arena, *path));
	list_each(file, &files) {
		if (!map_get_text(&seen, file->path) &&
		    deny_judge(plan->rules, file->path, false).access != ACCESS_DENIED)
			guard_if_secret(&self, *file);
		map_put_text(&seen, file->path, file);
	}
	map_release(&seen);
	add_rules(&self);
}

/* Docker leaves HOME for the runtime to set, from the image's accounts. */
static const char *find_home(struct guard *self, const struct process_spec *process)
{
	const char *home = env_lookup(&process->env, "HOME");
	struct rule_set stores = { .access = ACCESS_DENIED, .built_in = true };
	struct settings_pass passwd = { "/etc/passwd" };

	if (home && *home == '/')
		return home;
	if (read_settings(self, &passwd) < 0 ||
	    !(home = system_files_find_home(self->arena, passwd.text, process->user.uid)))
		return NULL;
	rules_deny_home(self->arena, home, &stores.paths);
	rules_add_set(self->arena, self->agent, stores);
	return home;
}

int tool_settings_guard_container(struct arena *arena, struct config *config,
				  const struct mount_tree *mounts, struct findings *found)
{
	struct guard self = guard_of(arena, &config->agent, found, NULL, mounts);
	const char *home = find_home(&self, config->process);
	if (home) {
		self.home = location_find_in(arena, home, &self.tree).path;
		guard_table(&self, tool_files_of_home, &config->process->env, false);
	}
	guard_table(&self, tool_files_of_system, &config->process->env, false);
	add_rules(&self);
	return 0;
}

void tool_settings_carry(struct arena *arena, struct deny_plan *plan)
{
	string_list paths = { 0 };

	list_each(file, &plan->found.files)
		if (shown_file_copy(plan, file->path) == file &&
		    holding_judge(plan, file->path, false).access == ACCESS_DENIED)
			list_push(arena, &paths, file->path);
	shown_files_carry(arena, plan, &paths);
}
