#include "secrets/sources.h"

#include <ctype.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "git/config.h"
#include "secrets/dotenv.h"
#include "secrets/placeholder.h"
#include "secrets/services.h"
#include "spec/process.h"
#include "tree/location.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define COMMAND_PLACEHOLDER_DIGITS 36

struct binder {
	struct arena *arena;
	const struct source_places *places;
	bound_secret_list *secrets;
	dotenv_line_list dotenv;
	bool has_read_dotenv;
};

static int check_value(const char *value, size_t size)
{
	if (size < SECRET_BYTES_MIN || size > SECRET_BYTES_MAX)
		return fail(EINVAL, "its value must have from %d to %zu bytes", SECRET_BYTES_MIN,
			    SECRET_BYTES_MAX);
	for (size_t i = 0; i < size; i++)
		if (iscntrl((unsigned char)value[i]))
			return fail(EINVAL, "its value has a line break or a control character, "
					    "which no header can hold");
	return 0;
}

int source_take_line(struct bytes text, const char **value)
{
	char *start = text.data + text_mark_length(text.data), *end = text.data + text.size;

	while (isspace((unsigned char)*start))
		start++;
	while (end > start && isspace((unsigned char)end[-1]))
		*--end = '\0';
	*value = start;
	return check_value(start, (size_t)(end - start));
}

static int read_dotenv(struct binder *self)
{
	const struct location found = location_find(self->arena, self->places->dotenv);
	struct bytes text;

	self->has_read_dotenv = true;
	if (found.type != S_IFREG)
		return 0;
	TRY(location_read(self->arena, found.path, DOTENV_SIZE_MAX, &text));
	int r = dotenv_parse(self->arena, text, &self->dotenv);
	return r < 0 ? fail_within(r, "%s", self->places->dotenv) : 0;
}

/* Returns whether it is set. */
static int find_variable(struct binder *self, const char *name, bool is_optional,
			 const char **value)
{
	*value = env_lookup(self->places->env, name);
	if ((!*value || !**value) && self->places->dotenv) {
		if (!self->has_read_dotenv)
			TRY(read_dotenv(self));
		*value = dotenv_lookup(self->arena, &self->dotenv, name);
	}
	/* A word such as "dummy" only satisfies a client whose server asks for no key. */
	if (!*value || !**value || (is_optional && strlen(*value) < SECRET_BYTES_MIN))
		return false;
	TRY(check_value(*value, strlen(*value)));
	return true;
}

static int read_file(struct arena *arena, const char *path, const char **value)
{
	struct bytes text;

	TRY(location_read(arena, location_find(arena, path).path, SECRET_BYTES_MAX, &text));
	return source_take_line(text, value);
}

/* The token that `npm login` has saved, or NULL. */
static const char *find_npm_login(const struct binder *self, const struct service *service)
{
	struct arena *arena = self->arena;
	const char *login = NULL;
	struct bytes text;

	if (!service || !service->npm_setting || !self->places->home ||
	    location_read(arena,
			  location_find(arena, path_join(arena, self->places->home, ".npmrc")).path,
			  DOTENV_SIZE_MAX, &text) < 0)
		return NULL;
	const string_list lines = text_split(arena, text.data, "\r\n");
	list_each(line, &lines) {
		const string_list words = text_split(arena, *line, " \t=\"'");
		if (words.count == 2 && text_equal(words.items[0], service->npm_setting))
			login = words.items[1];
	}
	return login && !strchr(login, '$') && check_value(login, strlen(login)) == 0 ? login
										      : NULL;
}

static bool is_on_path(struct arena *arena, const char *path, const char *program)
{
	const string_list directories = text_split(arena, path, ":");

	list_each(directory, &directories)
		if (access(path_join(arena, *directory, program), X_OK) == 0)
			return true;
	return false;
}

/* A preset and a rule of the user's may name the same variable, which then has the hosts of both.
 */
static void add_secret(struct binder *self, struct bound_secret added, bool overrides)
{
	list_each(secret, self->secrets) {
		if (!text_equal(secret->name, added.name))
			continue;
		rule_list hosts = list_copy(self->arena, &secret->hosts);
		list_each(host, &added.hosts)
			list_push(self->arena, &hosts, *host);
		added.service = added.service ?: secret->service;
		*secret = overrides ? added : *secret;
		secret->service = added.service;
		secret->hosts = hosts;
		return;
	}
	list_push(self->arena, self->secrets, added);
}

static int bind_stated_source(struct binder *self, const struct secret_rule *rule,
			      struct bound_secret secret)
{
	if (!self->places->command_path)
		return fail(EPERM,
			    "a container's annotation cannot name a file or a command of the "
			    "host; to fix: give the container the variable");
	if (rule->file && rule->command.count)
		return fail(EINVAL, "it has both a file and a command");
	if (rule->file) {
		int r = read_file(self->arena, rule->file, &secret.value);
		if (r < 0)
			return r == -ENOENT && rule->is_optional ? 0 : r;
	}
	secret.command = rule->command;
	add_secret(self, secret, true);
	return 0;
}

/* Returns whether it has bound any. */
static int bind_variables(struct binder *self, const string_list *names, bool is_optional,
			  struct bound_secret secret)
{
	bool has_any = false;

	list_each(name, names) {
		secret.name = *name;
		if (!TRY(find_variable(self, *name, is_optional, &secret.value)))
			continue;
		add_secret(self, secret, false);
		has_any = true;
	}
	return has_any;
}

static int bind_rule(struct binder *self, const struct secret_rule *rule)
{
	struct arena *arena = self->arena;
	const char *path = self->places->command_path;
	const struct service *service = NULL;

	if (*rule->name == '@')
		TRY(service_find(arena, rule->name, &service));
	else if (!*rule->name || isdigit((unsigned char)*rule->name) ||
		 rule->name[strspn(rule->name, NAME_LETTERS)])
		return fail(EINVAL, "its name must be that of a variable, or a @preset");
	const string_list names = text_split(arena, service ? service->variables : rule->name, " ");
	struct bound_secret secret = { .name = names.items[0],
				       .hosts = service_hosts(arena, rule, service),
				       .command_path = path,
				       .service = service };
	if (secret.hosts.count == 0)
		return 0; /* it names a source, for a --secret to come */
	if (rule->file || rule->command.count)
		return bind_stated_source(self, rule, secret);
	if (TRY(bind_variables(self, &names, rule->is_optional, secret)))
		return 0;
	secret.command =
		text_split(arena, service && service->command ? service->command : "", " ");
	secret.value = find_npm_login(self, service);
	if (secret.value ||
	    (secret.command.count && path && is_on_path(arena, path, secret.command.items[0]))) {
		add_secret(self, secret, false);
		return 0;
	}
	if (rule->is_optional)
		return 0;
	return fail(ENOENT, "it has no value; to fix: set %s%s", text_join(arena, &names, " or "),
		    self->places->dotenv ? ", as a variable or in the workspace's .env" : "");
}

/* What a command will print is not known yet, so its placeholder follows from the command. */
static const char *placeholder_for(struct arena *arena, const struct placeholder_key *key,
				   const struct bound_secret *secret)
{
	if (secret->value)
		return placeholder_of(arena, key, secret->value);
	const char *seed = arena_printf(arena, "command %*s %s", COMMAND_PLACEHOLDER_DIGITS,
					secret->name, text_join(arena, &secret->command, "\n"));
	return arena_printf(arena, "%s%.*s", secret->service ? secret->service->prefix ?: "" : "",
			    COMMAND_PLACEHOLDER_DIGITS, placeholder_of(arena, key, seed));
}

int sources_bind(struct arena *arena, const secret_rule_list *rules,
		 const struct source_places *places, bound_secret_list *secrets)
{
	struct binder self = { .arena = arena, .places = places, .secrets = secrets };
	struct placeholder_key key;

	list_each(rule, rules) {
		int r = bind_rule(&self, rule);
		if (r < 0)
			return fail_within(r, "secret %s (%s)", rule->name, rule->source);
	}
	if (secrets->count)
		TRY(placeholder_key_load(arena, places->workspace, &key));
	list_each(secret, secrets)
		secret->placeholder = placeholder_for(arena, &key, secret);
	return 0;
}

/* The empty setting drops the user's own helpers, whose stores the sandbox cannot read. */
static void set_git_login(struct arena *arena, const struct bound_secret *secret, string_list *env)
{
	const char *key =
		arena_printf(arena, "credential.https://%s.helper", secret->service->git_host);

	git_environment_add(arena, env, key, "");
	git_environment_add(
		arena, env, key,
		arena_printf(
			arena,
			"!f() { [ \"$1\" != get ] || printf 'username=%s\\npassword=%%s\\n' %s; }; f",
			secret->service->git_user, text_shell_word(arena, secret->placeholder)));
}

/* Each sandbox has a /dev/shm of its own, so a client finds no settings there but its own. */
static void set_client_variables(struct arena *arena, const struct bound_secret *secret,
				 string_list *env)
{
	const struct service *usual = service_of_variable(secret->name);

	if (usual && usual->directory_variable)
		env_set(arena, env, usual->directory_variable,
			arena_printf(arena, "/dev/shm/%s", usual->name + 1));
	if (secret->service && secret->service->npm_setting)
		env_set(arena, env,
			arena_printf(arena, "npm_config_%s", secret->service->npm_setting),
			secret->placeholder);
}

void sources_set_environment(struct arena *arena, const bound_secret_list *secrets,
			     string_list *env)
{
	string_list forges = { 0 };

	list_each(secret, secrets) {
		const char *forge = secret->service ? secret->service->git_host : NULL;
		env_set(arena, env, secret->name, secret->placeholder);
		set_client_variables(arena, secret, env);
		if (!forge || string_list_has(&forges, forge))
			continue;
		list_push(arena, &forges, forge);
		set_git_login(arena, secret, env);
	}
}
