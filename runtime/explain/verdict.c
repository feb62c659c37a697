#include "explain/verdict.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "deny/masks/shown_file.h"
#include "deny/watch/change_policy.h"
#include "explain/daemons.h"
#include "explain/sockets.h"
#include "sandbox/host/tool_settings.h"
#include "sandbox/policy/rules.h"

static const char *const standard_devices[] = {
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom",
	"/dev/tty",  "/dev/ptmx", "/dev/pts",  "/dev/fd",
};

struct access_question {
	struct arena *arena;
	const struct sandbox *sandbox;
	const struct deny_plan *plan;
	enum file_use use; /* never USE_MAKE_DIRECTORY */
	bool makes_directory;
	struct verdict verdict;
	string_list grants;
	bool is_final;	  /* no option lifts one of the obstacles */
	bool is_too_wide; /* the grant would cover the whole home */
};

const char *obstacle_name(enum obstacle obstacle)
{
	static const char *const names[] = {
		[OBSTACLE_DENIED] = "denied",	    [OBSTACLE_PROTECTED] = "protected",
		[OBSTACLE_READ_ONLY] = "read-only", [OBSTACLE_HIDDEN] = "hidden",
		[OBSTACLE_SOCKET] = "socket",	    [OBSTACLE_DEVICE] = "device",
	};

	return names[obstacle];
}

static const char *short_path(const struct sandbox *sandbox, const char *path)
{
	return path_shorten(path, sandbox->config.agent.workspace);
}

const char *verdict_grant_word(struct arena *arena, const struct sandbox *sandbox, const char *path)
{
	const char *workspace = sandbox->config.agent.workspace;

	path = path_from(arena, workspace, path);
	if (text_equal(sandbox->config.process->cwd, workspace) &&
	    *short_path(sandbox, path) != '~')
		path = short_path(sandbox, path);
	return text_shell_word(arena, path);
}

bool verdict_option_is_closed(const struct sandbox *sandbox, const char *option)
{
	const struct policy *floor = &sandbox->administrators;

	if (text_equal(option, "--allow-host"))
		return floor->network.fallback == NETWORK_DEFAULT_DENY;
	return floor->read_boundary == READ_BOUNDARY_WORKSPACE ||
	       (text_equal(option, "--write") && floor->type == POLICY_WORKSPACE_READONLY);
}

static const char *to_host(struct arena *arena, const void *tree, const char *path)
{
	const struct region *region = tree_find(tree, path);

	if (region->kind == REGION_EMPTY || path_below(path, "/proc"))
		return NULL;
	if (region->kind == REGION_CACHE || !region->source)
		return path;
	return path_join(arena, region->source, path_below(path, region->path));
}

/* What the sandbox has at `path`. Of a tree that is yet to be made, only the way to its mounts is
 * known. */
static struct location find_inside(struct arena *arena, const struct sandbox *sandbox,
				   const char *path)
{
	struct location found = location_find_in(
		arena, path,
		&(struct location_tree){ .to_host = to_host, .context = &sandbox->regions });
	enum region_kind kind = tree_find(&sandbox->regions, found.path)->kind;

	if (kind == REGION_EMPTY)
		found.type = 0;
	else if (kind != REGION_LASTING || found.type)
		return found;
	list_each(region, &sandbox->regions)
		if (path_below(region->path, found.path))
			found.type = S_IFDIR;
	return found;
}

static bool is_absent_device(const struct sandbox *sandbox, struct location found)
{
	if (!path_below(found.path, "/dev") || !tree_is_kernels(found.path) || !found.type ||
	    text_equal(found.path, "/dev"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(standard_devices); i++)
		if (path_below(found.path, standard_devices[i]))
			return false;
	list_each(device, &sandbox->config.platform.devices)
		if (path_below(device->path, found.path))
			return false;
	return true;
}

static bool is_replaced(const struct sandbox *sandbox, struct location found)
{
	enum region_kind kind = tree_find(&sandbox->regions, found.path)->kind;

	return !found.type && (kind == REGION_EMPTY || kind == REGION_LASTING);
}

bool verdict_may_hide(struct arena *arena, const struct sandbox *sandbox, const char *path)
{
	const struct location found = find_inside(arena, sandbox, path);

	return is_replaced(sandbox, found) || is_absent_device(sandbox, found);
}

static const char *real_home(const struct access_question *self)
{
	return self->sandbox->home ? location_find(self->arena, self->sandbox->home).path : "/";
}

static void want(struct access_question *self, const char *option, const char *path)
{
	const char *grant = arena_printf(self->arena, "%s %s", option,
					 verdict_grant_word(self->arena, self->sandbox, path));

	self->is_too_wide |= path_below(real_home(self), path) != NULL;
	self->is_final |= verdict_option_is_closed(self->sandbox, option);
	if (!string_list_has(&self->grants, grant))
		list_push(self->arena, &self->grants, grant);
}

/* The first obstacle is the one that is named. The grant has to clear them all. */
static void meet(struct access_question *self, enum obstacle obstacle, const char *reason)
{
	if (self->verdict.obstacle)
		return;
	self->verdict.obstacle = obstacle;
	self->verdict.denial.source = reason;
}

/* The existing file or directory that a write changes. */
static const char *written_place(const struct access_question *self)
{
	const struct location *found = &self->verdict.location;
	const char *path = found->path;

	if (found->type && self->use == USE_WRITE)
		return path;
	do
		path = path_parent(self->arena, path);
	while (!location_find(self->arena, path).type);
	return path;
}

/* In the home itself, --write makes what it names: see cli/new_places.h. */
static const char *place_to_grant(const struct access_question *self)
{
	const char *place = written_place(self), *path = self->verdict.location.path;

	if (self->use != USE_WRITE || self->verdict.location.type ||
	    !text_equal(place, real_home(self)))
		return place;
	const char *end = strchrnul(path_below(path, place), '/');
	return arena_printf(self->arena, "%.*s%s", (int)(end - path), path,
			    *end || self->makes_directory ? "/" : "");
}

static void want_access(struct access_question *self)
{
	const char *path = self->verdict.location.path;

	if (self->verdict.location.type == S_IFSOCK && self->use == USE_READ) {
		self->is_final |= daemon_has_socket(path);
		want(self, "--socket", path);
	} else if (self->use == USE_READ) {
		want(self, "--read", path);
	} else {
		path = place_to_grant(self);
		self->is_final |=
			text_equal(path, "/") || tree_is_kernels(path) ||
			(text_equal(path, "/tmp") && self->sandbox->policy.disable_tmp_write.value);
		want(self, "--write", path);
	}
}

static void check_rule(struct access_question *self, struct deny_verdict ruled)
{
	const char *path = self->verdict.location.path;

	if (ruled.access == ACCESS_ORDINARY ||
	    (ruled.access == ACCESS_PROTECTED && self->use == USE_READ))
		return;
	/* A rule that no option lifts says more than one that an option does. */
	if (!self->verdict.obstacle || (!ruled.built_in && !self->is_final)) {
		self->verdict.obstacle =
			ruled.access == ACCESS_DENIED ? OBSTACLE_DENIED : OBSTACLE_PROTECTED;
		self->verdict.denial = change_policy_denial(
			self->arena, self->plan, self->verdict.denial.operation, path, ruled);
		const char *cause = pair_lookup(&self->plan->found.unshown_files, path);
		if (cause && ruled.access == ACCESS_DENIED)
			self->verdict.denial.source = arena_printf(
				self->arena, "%s; it has no copy with placeholders: %s",
				self->verdict.denial.source, cause);
	}
	self->is_final |= !ruled.built_in;
	if (self->use == USE_READ)
		want_access(self);
	else
		want(self, "--write", path);
}

static void check_rules(struct access_question *self)
{
	const struct location *found = &self->verdict.location;
	const struct deny_rules *rules = self->plan->rules;

	if (!shown_file_copy(self->plan, found->path))
		check_rule(self, deny_judge(rules, found->path, found->type == S_IFDIR));
	check_rule(self, deny_judge_protection(rules, found->path, found->type == S_IFDIR));
}

/* Where the sandbox can write, a socket may be its own. The host lists those that are not. */
static bool is_hosts_socket(const struct access_question *self, const struct region *region)
{
	const struct location *found = &self->verdict.location;

	if (found->type != S_IFSOCK || self->use != USE_READ || region->kind == REGION_LASTING)
		return false;
	list_each(allowed, &self->sandbox->config.agent.sockets)
		if (path_below(found->path, *allowed))
			return false;
	return !region->writable || sockets_may_be_bound(self->arena, found->path);
}

/* Moves the question to the host's file, if that is what the sandbox keeps from view. */
static bool turn_to_hidden(struct access_question *self)
{
	const struct location inside = self->verdict.location;
	const char *parent = path_parent(self->arena, inside.path);

	if (!is_replaced(self->sandbox, inside))
		return false;
	const struct location on_host = location_find(self->arena, inside.path);
	if (self->use == USE_WRITE ? find_inside(self->arena, self->sandbox, parent).type ||
					     !location_find(self->arena, parent).type
				   : !on_host.type)
		return false;
	self->verdict.location = on_host;
	return true;
}

/* An entry of /proc/PID/fd stands for a file that lies elsewhere. */
static bool is_kernel_setting(const struct sandbox *sandbox, const char *path)
{
	return path_below(path, "/sys") || (path_below(path, "/proc") && !strstr(path, "/fd/") &&
					    sandbox->config.process->user.uid == 0);
}

static bool takes_edits(const struct deny_plan *plan, const char *path)
{
	const struct live_file *live = shown_file_copy(plan, path)->live;

	return live && live->is_editable && !shown_file_at(&plan->found, path);
}

static void check_copy(struct access_question *self)
{
	const char *path = self->verdict.location.path;

	if (self->use != USE_READ && !(self->use == USE_WRITE && takes_edits(self->plan, path))) {
		meet(self, OBSTACLE_READ_ONLY, SOURCE_REDACTED);
		want(self, "--write", path);
	} else if (!self->verdict.obstacle) {
		self->verdict.denial.source =
			verdict_option_is_closed(self->sandbox, "--read")
				? SOURCE_REDACTED
				: arena_printf(
					  self->arena, SOURCE_REDACTED "; for all of it: --read %s",
					  verdict_grant_word(self->arena, self->sandbox, path));
	}
}

static void check_tree(struct access_question *self)
{
	const struct region *region =
		tree_find(&self->sandbox->regions, self->verdict.location.path);
	bool hidden = turn_to_hidden(self);
	const char *path = self->verdict.location.path;

	self->verdict.denial.source = region->reason;
	check_rules(self);
	if (hidden) {
		meet(self, OBSTACLE_HIDDEN,
		     arena_printf(self->arena, "the host's %s is hidden: %s", region->path,
				  region->reason));
		want_access(self);
	} else if (is_absent_device(self->sandbox, self->verdict.location)) {
		meet(self, OBSTACLE_DEVICE, "a device of the host");
		want(self, "--device", path);
	} else if (is_hosts_socket(self, region)) {
		meet(self, OBSTACLE_SOCKET, SOURCE_HOST_SOCKETS);
		want_access(self);
	} else if (shown_file_copy(self->plan, path)) {
		check_copy(self);
	} else if (tree_is_kernels(path)) {
		self->verdict.denial.source = "the kernel's";
		if (self->use != USE_READ && is_kernel_setting(self->sandbox, path)) {
			meet(self, OBSTACLE_READ_ONLY, "the kernel's settings are read-only");
			self->is_final = true;
		}
	} else if (self->use != USE_READ && !region->writable) {
		meet(self, OBSTACLE_READ_ONLY, region->reason);
		want_access(self);
	}
}

static bool host_refuses(const struct access_question *self)
{
	const struct location *found = &self->verdict.location;
	const char *path = self->use == USE_READ ? found->path : written_place(self);
	int mode = self->use == USE_READ && found->type != S_IFSOCK ? R_OK : W_OK;

	/* Asked from inside a sandbox, the kernel would only repeat that sandbox's refusal. */
	if (getenv("PADDOCK_SANDBOX"))
		return false;
	return faccessat(AT_FDCWD, path, mode, AT_EACCESS) < 0 && errno != ENOENT;
}

/* Removing or renaming a link leaves what it leads to alone. */
static struct location find_name(const struct access_question *self, const char *path)
{
	struct arena *arena = self->arena;
	const struct location found = find_inside(arena, self->sandbox, path);

	if (self->use != USE_REPLACE || !found.links.count)
		return found;
	path = path_clean(arena, path);
	path = path_join(arena, find_inside(arena, self->sandbox, path_parent(arena, path)).path,
			 path_name(path));
	return string_list_has(&found.links, path)
		       ? (struct location){ .path = path, .type = S_IFLNK }
		       : found;
}

struct verdict verdict_on(struct arena *arena, const struct sandbox_plan *plan, enum file_use use,
			  const char *path)
{
	struct access_question self = {
		.arena = arena,
		.sandbox = &plan->sandbox,
		.plan = &plan->denies,
		.use = use == USE_MAKE_DIRECTORY ? USE_WRITE : use,
		.makes_directory = use == USE_MAKE_DIRECTORY,
	};
	struct verdict *verdict = &self.verdict;

	verdict->location = find_name(&self, path);
	/* A link that a rule covers is masked itself. */
	list_each(link, &verdict->location.links) {
		if (deny_judge(self.plan->rules, *link, false).access == ACCESS_DENIED &&
		    !shown_file_copy(self.plan, *link) &&
		    !string_list_has(&self.plan->found.shown_links, *link)) {
			verdict->location = (struct location){ .path = *link, .type = S_IFLNK };
			break;
		}
	}
	verdict->denial.operation = use == USE_READ ? "read" : "write";
	check_tree(&self);
	if (use == USE_READ && verdict->location.type == S_IFSOCK)
		verdict->denial.operation = "connect";
	verdict->denial.target = short_path(self.sandbox, verdict->location.path);
	if (verdict->obstacle && self.is_too_wide && !self.is_final)
		verdict->denial.source =
			arena_printf(arena, "%s; only a grant of the whole home would allow it",
				     verdict->denial.source);
	verdict->denial.grant = verdict->obstacle && !self.is_final && !self.is_too_wide
					? text_join(arena, &self.grants, " ")
					: NULL;
	verdict->host_refuses = host_refuses(&self);
	return *verdict;
}
