#include "sandbox/host/host.h"

#include <limits.h>
#include <unistd.h>

#include "base/path.h"
#include "base/places.h"
#include "base/process.h"
#include "base/text.h"
#include "sandbox/git/repository.h"
#include "sandbox/host/bindings.h"
#include "sandbox/host/caches.h"
#include "sandbox/host/drives.h"
#include "sandbox/host/grants.h"
#include "sandbox/host/identity.h"
#include "sandbox/host/logins.h"
#include "sandbox/host/neighbours.h"
#include "sandbox/host/system_files.h"
#include "sandbox/host/tool_settings.h"
#include "sandbox/host/user.h"
#include "sandbox/policy/layers.h"
#include "sandbox/policy/rules.h"
#include "secrets/environment.h"
#include "secrets/sources.h"
#include "tree/location.h"

struct builder {
	struct arena *arena;
	struct sandbox *sandbox;
	struct agent_policy *agent;
	struct process_spec *process;
	struct layers layers;
	struct findings *found;
	region_list wanted;
	rule_list protected_paths, denied_paths; /* built in, and lifted by naming them */
	struct bytes passwd;
	string_list other_homes;
	string_list projects; /* other directories whose .env files are denied */
};

int sandbox_find_workspace(struct arena *arena, const char *asked, const char **workspace)
{
	if (asked && !*asked)
		return fail(EINVAL, "the path is empty; to fix: name a directory with --workspace");
	auto_free char *path = realpath(asked ? asked : ".", NULL);
	struct stat status;

	if (!path || stat(path, &status) < 0 || (!S_ISDIR(status.st_mode) && (errno = ENOTDIR)))
		return fail_advise(fail_errno("open %s", asked ? asked : "the current directory"),
				   "name a directory with --workspace");
	if (text_equal(path, "/") || tree_is_kernels(path))
		return fail(EINVAL,
			    "%s cannot be a workspace; to fix: change into a project's directory, "
			    "or name one with --workspace",
			    path);
	*workspace = arena_strdup(arena, path);
	return 0;
}

static int find_workspace(struct builder *builder)
{
	struct arena *arena = builder->arena;
	const char *home = place_home(arena), *cwd;

	TRY(sandbox_find_workspace(arena, builder->sandbox->request.workspace,
				   &builder->agent->workspace));
	bool is_inside = builder->sandbox->request.workspace &&
			 path_absolute(arena, ".", &cwd) == 0 &&
			 path_below(cwd, builder->agent->workspace);
	builder->process->cwd = is_inside ? cwd : builder->agent->workspace;
	if (builder->sandbox->request.cwd) {
		TRY(path_absolute(arena, builder->sandbox->request.cwd, &cwd));
		builder->process->cwd = location_find(arena, cwd).path;
	}
	builder->sandbox->home = home ? location_find(arena, home).path : NULL;
	return 0;
}

static int read_policy(struct builder *builder)
{
	struct arena *arena = builder->arena;
	struct sandbox *sandbox = builder->sandbox;

	TRY(layers_load(arena, &builder->sandbox->request, builder->agent->workspace,
			&builder->layers));
	TRY(layers_merge(arena, &builder->layers, &sandbox->policy));
	sandbox->notices = builder->layers.notices;
	list_each(layer, &builder->layers.list)
		if (layer->is_administrators)
			sandbox->administrators = layer->policy;
	TRY(environment_filter(arena, builder->agent->workspace, environ, &builder->process->env,
			       &sandbox->placeholders));
	rules_add_defaults(arena, sandbox->home, &builder->process->env, builder->agent);
	list_each(layer, &builder->layers.list)
		TRY(rules_from_policy(arena, &layer->policy, sandbox->home, builder->agent));
	rules_set_network(arena, &sandbox->policy, builder->agent);
	builder->agent->network.enabled = true;
	builder->agent->network.can_ask = sandbox->request.lifetime == SANDBOX_NAMED;
	builder->agent->holds = sandbox->request.lifetime != SANDBOX_BUNDLE &&
				!sandbox->request.is_for_seatbelt && place_state(arena);
	return 0;
}

static int set_user(struct builder *builder)
{
	TRY(user_configure(builder->arena, &builder->sandbox->config));
	user_set_limits(builder->arena, &builder->sandbox->policy.limits,
			builder->sandbox->request.lifetime == SANDBOX_NAMED,
			&builder->sandbox->config);
	return 0;
}

static void want_private(struct builder *builder, const char *path, const char *mode)
{
	struct region region = { .path = path,
				 .kind = REGION_EMPTY,
				 .writable = true,
				 .reason = "the sandbox has its own" };

	list_push(builder->arena, &region.options, mode);
	list_push(builder->arena, &builder->wanted, region);
}

/* fnm puts a link there on the PATH. Were it hidden, another Node would run in silence. */
static void keep_programs_in(struct builder *builder, const char *named, const char *hidden)
{
	struct arena *arena = builder->arena;
	const char *path = env_lookup(&builder->process->env, "PATH");

	if (!path || !strstr(path, named))
		return;
	string_list entries = text_split(arena, path, ":");
	list_each(entry, &entries) {
		const struct location found = path_below(*entry, named)
						      ? location_find(arena, *entry)
						      : (struct location){ 0 };
		if (found.type != S_IFDIR || text_equal(found.path, hidden))
			continue;
		*entry = found.path;
		if (path_below(found.path, hidden))
			list_push(arena, &builder->wanted,
				  { .path = found.path,
				    .kind = REGION_HOST,
				    .reason = "it is on the PATH" });
	}
	env_set(arena, &builder->process->env, "PATH", text_join(arena, &entries, ":"));
}

/* The runtime directory holds the session's sockets and tokens, and tools expect to write it. */
static void want_runtime_directory(struct builder *builder)
{
	const char *named = getenv("XDG_RUNTIME_DIR"), *home = builder->sandbox->home;

	if (!named || *named != '/')
		return;
	const struct location found = location_find(builder->arena, named);
	if (found.type != S_IFDIR || path_below(builder->sandbox->storage.tmp, found.path) ||
	    tree_is_kernels(found.path) || (home && path_below(home, found.path)))
		return;
	want_private(builder, found.path, "mode=700");
	keep_programs_in(builder, named, found.path);
}

static void want_tmp(struct builder *builder)
{
	const struct sandbox *sandbox = builder->sandbox;
	bool writable = !sandbox->policy.disable_tmp_write.value;
	struct region region = {
		.path = sandbox->storage.tmp,
		.kind = REGION_LASTING,
		.writable = writable,
		.source = sandbox->storage.own,
		.reason = writable ? "the workspace has its own" : "disableTmpWrite is set",
	};

	if (sandbox->request.economy >= ECONOMY_TMP) {
		region.kind = REGION_EMPTY;
		region.source = NULL;
		list_push(builder->arena, &region.options, "mode=1777");
	}
	list_push(builder->arena, &builder->wanted, region);
}

static int want_basics(struct builder *builder)
{
	struct arena *arena = builder->arena;
	const struct policy *policy = &builder->sandbox->policy;
	const char *workspace = builder->agent->workspace, *home = builder->sandbox->home;
	bool writable = policy->type != POLICY_WORKSPACE_READONLY;

	TRY(storage_find(arena, workspace, &builder->sandbox->storage));
	list_push(arena, &builder->wanted,
		  { workspace, REGION_HOST, writable, true,
		    .reason = writable ? "the workspace" : "the workspace is read-only" });
	want_tmp(builder);
	want_private(builder, "/dev/shm", "mode=1777");
	want_runtime_directory(builder);
	TRY(drives_want_hidden(arena, workspace, &builder->wanted));
	if (policy->read_boundary == READ_BOUNDARY_WORKSPACE)
		return tree_want_boundary(arena, home, workspace, &builder->wanted);
	const char *below_tmp = home ? path_below(home, builder->sandbox->storage.tmp) : NULL;
	if (below_tmp && *below_tmp && access(home, X_OK) == 0)
		list_push(arena, &builder->wanted,
			  { home, REGION_HOST, .reason = "outside the workspace" });
	return 0;
}

static int want_repository(struct builder *builder)
{
	struct arena *arena = builder->arena;
	const struct repository_needs needs =
		repository_examine(arena, builder->agent->workspace, &builder->found->known_files,
				   &builder->process->env);

	builder->protected_paths = needs.protected_paths;
	builder->projects = needs.other_trees;
	if (needs.notice)
		list_push(arena, &builder->sandbox->notices, needs.notice);
	if (needs.is_bare)
		rules_protect_inner_git(arena, builder->agent->workspace, builder->agent);
	if (needs.outside)
		rules_protect_inner_git(arena, needs.outside, builder->agent);
	/* Sandboxes write their own /tmp, so a repository in one vouches for nothing. */
	if (needs.outside && !path_below(needs.outside, builder->sandbox->storage.base))
		list_push(arena, &builder->wanted,
			  { needs.outside, REGION_HOST,
			    builder->sandbox->policy.type != POLICY_WORKSPACE_READONLY,
			    .reason = "the workspace's git directory" });
	return 0;
}

static int want_grants(struct builder *builder)
{
	size_t first = builder->wanted.count;

	TRY(grants_add(builder->arena, builder->sandbox, &builder->wanted));
	for (size_t i = first; i < builder->wanted.count; i++) {
		const struct region *region = &builder->wanted.items[i];
		list_push(builder->arena, &builder->projects, region->path);
		if (region->writable && !path_below(region->path, builder->agent->workspace))
			rules_protect_directory(builder->arena, region->path,
						&builder->protected_paths, builder->agent);
	}
	return 0;
}

static int make_tree(struct builder *builder)
{
	struct sandbox *sandbox = builder->sandbox;
	const struct cache_request caches = {
		.request = &builder->sandbox->request,
		.policy = &sandbox->policy,
		.storage = &builder->sandbox->storage,
		.home = sandbox->home,
		.workspace = builder->agent->workspace,
		.cwd = builder->process->cwd,
		.agent = builder->agent,
	};

	TRY(caches_add(builder->arena, &caches, &builder->wanted, &builder->process->env));
	sandbox->regions = tree_arrange(builder->arena, &builder->wanted);
	tree_add_mounts(builder->arena, &sandbox->regions, &sandbox->config);
	return 0;
}

static int bind_secrets(struct builder *builder)
{
	return bindings_make(builder->arena, builder->sandbox);
}

static int find_identity(struct builder *builder)
{
	struct sandbox *sandbox = builder->sandbox;
	const struct identity_parts parts = { .layers = &builder->layers,
					      .protected_paths = &builder->protected_paths,
					      .projects = &builder->projects,
					      .known_files = &builder->found->known_files };

	if (sandbox->request.lifetime != SANDBOX_NAMED)
		return 0;
	sandbox->grants_key = identity_of_grants(builder->arena, sandbox);
	sandbox->identity = identity_of_request(builder->arena, sandbox, &parts);
	return 0;
}

static void protect_programs(struct builder *builder, rule_list *paths)
{
	static const char *const companions[] = { "paddock-hook", "paddock-review" };
	const char *path = process_own_path(builder->arena);

	if (!path)
		return;
	rules_add_default(builder->arena, paths, path);
	for (size_t i = 0; i < ARRAY_SIZE(companions) &&
			   tree_is_writable_on_host(&builder->sandbox->regions, path);
	     i++) {
		const char *companion =
			path_join(builder->arena, path_parent(builder->arena, path), companions[i]);
		if (access(companion, F_OK) == 0)
			rules_add_default(builder->arena, paths, companion);
	}
}

/*
 * One that a sandbox could create is made before the start, so that there is something to mount on.
 */
static int add_own_directory(struct builder *builder, const char *path, rule_list *paths)
{
	if (!path)
		return 0;
	TRY(path_absolute(builder->arena, path, &path));
	const struct location found = location_find(builder->arena, path);
	const region_list *regions = &builder->sandbox->regions;
	if (!found.type && (tree_is_writable_on_host(regions, found.path) ||
			    tree_find(regions, found.path)->kind == REGION_CACHE))
		list_push(builder->arena, &builder->sandbox->own_directories, found.path);
	rules_add_default(builder->arena, paths, path_clean(builder->arena, path));
	return 0;
}

/* This or another sandbox may fill it at any time, so it must have its mask from the start. */
static void deny_private(struct builder *builder, rule_list *paths)
{
	const char *path = place_private(builder->arena, "");

	if (!path)
		return;
	const struct location found = location_find(builder->arena, path);
	if (!found.type)
		builder->sandbox->absent_private_directory = found.path;
	rules_add_default(builder->arena, paths, path_clean(builder->arena, path));
}

/* No option lifts these: with any of them, a command could widen the next sandbox. */
static int protect_paddock(struct builder *builder)
{
	struct arena *arena = builder->arena;
	const char *runtime = place_runtime(arena), *root = builder->sandbox->request.state_root;
	struct rule_set protected = { ACCESS_PROTECTED }, denied = { ACCESS_DENIED };

	protect_programs(builder, &protected.paths);
	list_each(path, &builder->layers.files)
		rules_add_default(arena, &protected.paths, *path);
	TRY(add_own_directory(builder, place_config(arena), &protected.paths));
	TRY(add_own_directory(builder, place_state(arena), &protected.paths));
	TRY(add_own_directory(builder, place_cache(arena), &protected.paths));
	TRY(add_own_directory(builder, runtime, &denied.paths));
	deny_private(builder, &denied.paths);
	if (root && !text_equal(root, runtime))
		TRY(add_own_directory(builder, root, &denied.paths));
	if (tree_find(&builder->sandbox->regions, builder->sandbox->storage.base)->kind ==
		    REGION_HOST &&
	    !path_below(builder->agent->workspace, builder->sandbox->storage.base))
		rules_add_default(arena, &denied.paths, builder->sandbox->storage.base);
	rules_add_set(arena, builder->agent, protected);
	rules_add_set(arena, builder->agent, denied);
	return 0;
}

/* HOME may have been changed, by a harness or by sudo, while the account's keys stay readable. */
static void deny_account_home(struct builder *builder, uid_t uid)
{
	const char *home = system_files_find_home(builder->arena, builder->passwd, uid);

	if (home && !(builder->sandbox->home && text_equal(home, builder->sandbox->home))) {
		rules_deny_home(builder->arena, home, &builder->denied_paths);
		list_push(builder->arena, &builder->other_homes, home);
	}
}

static int protect_host(struct builder *builder)
{
	struct arena *arena = builder->arena;
	const char *home = builder->sandbox->home;
	uid_t uid = builder->process->user.uid;
	struct stat workspace;

	/* Always, since a dotfile may be a link into the workspace. */
	if (home)
		rules_protect_home(arena, home, &builder->protected_paths);
	builder->passwd = system_files_read_passwd(arena);
	deny_account_home(builder, uid);
	if (uid == 0 && stat(builder->agent->workspace, &workspace) == 0 && workspace.st_uid != 0)
		deny_account_home(builder, workspace.st_uid);
	if (uid == 0)
		rules_deny_system(arena, &builder->denied_paths);
	if (home)
		rules_deny_transcripts(arena, home, &builder->denied_paths, builder->agent);
	list_each(other, &builder->other_homes)
		rules_deny_transcripts(arena, *other, &builder->denied_paths, builder->agent);
	neighbours_deny_env_files(arena, home, &builder->projects, builder->agent);
	if (home)
		logins_deny(arena, home, builder->agent);
	rules_deny_moved(arena, builder->agent->workspace, &builder->denied_paths);
	rules_add_set(arena, builder->agent,
		      (struct rule_set){ .access = ACCESS_PROTECTED,
					 .built_in = true,
					 .paths = builder->protected_paths });
	rules_add_set(arena, builder->agent,
		      (struct rule_set){ .access = ACCESS_DENIED,
					 .built_in = true,
					 .paths = builder->denied_paths });
	return 0;
}

static int set_environment(struct builder *builder)
{
	struct arena *arena = builder->arena;
	string_list *env = &builder->process->env;
	const char *tmp = env_lookup(env, "TMPDIR"), *agent = getenv("SSH_AUTH_SOCK");
	const char *pwd = env_lookup(env, "PWD");

	if (tmp && (*tmp != '/' || !tree_is_writable_on_host(&builder->sandbox->regions,
							     location_find(arena, tmp).path)))
		env_set(arena, env, "TMPDIR", "/tmp");
	if (!pwd || !text_equal(pwd, builder->process->cwd))
		env_set(arena, env, "PWD", builder->process->cwd);
	if (agent && *agent == '/' && builder->agent->sockets.count) {
		const char *path = location_find(arena, agent).path;
		if (string_list_has(&builder->agent->sockets, path))
			env_set(arena, env, "SSH_AUTH_SOCK", path);
	}
	/* Even headless, Chromium makes a profile in ~/.config, beside the user's denied one. */
	env_set(arena, env, "CHROME_CONFIG_HOME", "/tmp/.config");
	sources_set_environment(arena, &builder->agent->network.secrets, env);
	environment_apply(arena, &builder->sandbox->policy.env, env);
	return 0;
}

static int supply_files(struct builder *builder)
{
	struct sandbox *sandbox = builder->sandbox;

	if (sandbox->home)
		tool_settings_guard_host(builder->arena, sandbox->home, sandbox, builder->found);
	list_each(home, &builder->other_homes)
		tool_settings_guard_host(builder->arena, *home, sandbox, builder->found);
	tool_settings_guard_system(builder->arena, sandbox, builder->found);
	system_files_add_ssh(builder->arena, &sandbox->config, &builder->found->files);
	system_files_add_account(builder->arena, builder->passwd, &sandbox->config,
				 &builder->found->files);
	return 0;
}

static int protect_outputs(struct builder *builder)
{
	struct arena *arena = builder->arena;
	struct rule_set set = { .access = ACCESS_PROTECTED };
	const char *path;

	list_each(output, &builder->sandbox->request.outputs) {
		TRY(path_absolute(arena, (*output)->name, &path));
		path = location_find(arena, path).path;
		if (!tree_is_kernels(path))
			list_push(arena, &set.paths, { .text = path, .source = (*output)->option });
	}
	rules_add_set(arena, builder->agent, set);
	return 0;
}

struct host_step {
	const char *name;
	int (*run)(struct builder *builder);
};

/* All that a command needs in order to join a named sandbox. */
static const struct host_step first_steps[] = {
	{ "workspace", find_workspace },
	{ "policy", read_policy },
	{ "user", set_user },
	{ "temporary directory", want_basics },
	{ "git", want_repository },
	{ "policy", want_grants },
	{ "mount plan", make_tree }, /* the rest asks it what is writable */
	{ "policy", bind_secrets },
	{ "policy", find_identity },
	{ "environment", set_environment },
	{ 0 },
};

static const struct host_step last_steps[] = {
	{ "paddock's own files", protect_paddock },
	{ "defaults", protect_host },
	{ "tools' settings", supply_files },
	{ "output files", protect_outputs },
	{ 0 },
};

static int run_steps(const struct host_step *step, struct builder *builder)
{
	for (; step->run; step++) {
		int r = step->run(builder);
		if (r < 0)
			return fail_within(r, "%s", step->name);
	}
	return 0;
}

int sandbox_configure(struct arena *arena, const struct sandbox_request *request,
		      struct sandbox *sandbox)
{
	struct process_spec *process = arena_new(arena, struct process_spec);
	struct builder *builder = arena_new(arena, struct builder);

	*builder = (struct builder){
		.arena = arena,
		.sandbox = sandbox,
		.agent = &sandbox->config.agent,
		.process = process,
		.found = arena_new(arena, struct findings),
	};
	*sandbox =
		(struct sandbox){ .origin = ORIGIN_HOST, .request = *request, .builder = builder };
	sandbox->config = (struct config){
		.oci_version = OCI_VERSION,
		.root = { .path = "/", .readonly = true },
		.process = process,
		.bundle = "/",
		.agent.init = true,
	};
	process->args = request->command;
	return run_steps(first_steps, builder);
}

int host_add_rules(struct arena *arena, struct sandbox *sandbox, struct findings *found)
{
	struct builder builder = *sandbox->builder;

	found->known_files = list_copy(arena, &builder.found->known_files);
	builder.arena = arena;
	builder.sandbox = sandbox;
	builder.agent = &sandbox->config.agent;
	builder.process = sandbox->config.process;
	builder.found = found;
	builder.protected_paths = list_copy(arena, &builder.protected_paths);
	builder.projects = list_copy(arena, &builder.projects);
	return run_steps(last_steps, &builder);
}
