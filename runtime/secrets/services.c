#include "secrets/services.h"

#include "base/error.h"
#include "base/text.h"

#define REPOSITORY_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/"

static const struct service services[] = {
	{
		.name = "@anthropic",
		.variables = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN",
		.hosts = "api.anthropic.com:443",
	},
	{
		.name = "@github",
		.variables = "GH_TOKEN GITHUB_TOKEN",
		.command = "gh auth token --hostname github.com",
		.prefix = "gho_",
		.directory_variable = "GH_CONFIG_DIR",
		.hosts = "github.com:443 api.github.com:443 uploads.github.com:443 "
			 "lfs.github.com:443 raw.githubusercontent.com:443",
		.other_hosts = "codeload.github.com:443 *.githubusercontent.com:443",
		.git_host = "github.com",
		.git_user = "x-access-token",
		.read_rules =
			"GET *.github.com:443/**,HEAD *.github.com:443/**,"
			"GIT-FETCH github.com:443/**,GRAPHQL-QUERY api.github.com:443/graphql",
	},
	{
		.name = "@gitlab",
		.variables = "GITLAB_TOKEN GITLAB_ACCESS_TOKEN",
		.command = "glab config get token --host gitlab.com",
		.prefix = "glpat-",
		.directory_variable = "GLAB_CONFIG_DIR",
		.hosts = "gitlab.com:443",
		.git_host = "gitlab.com",
		.git_user = "oauth2",
		.read_rules =
			"GET gitlab.com:443/**,HEAD gitlab.com:443/**,"
			"GIT-FETCH gitlab.com:443/**,GRAPHQL-QUERY gitlab.com:443/api/graphql",
	},
	{
		.name = "@npm",
		.variables = "NPM_TOKEN NODE_AUTH_TOKEN YARN_NPM_AUTH_TOKEN",
		.npm_setting = "//registry.npmjs.org/:_authToken",
		.hosts = "*.npmjs.org:443 *.yarnpkg.com:443",
	},
	{
		.name = "@openai",
		.variables = "OPENAI_API_KEY CODEX_API_KEY",
		.hosts = "*.api.openai.com:443",
	},
	{
		.name = "@pypi",
		.variables = "TWINE_PASSWORD UV_PUBLISH_TOKEN POETRY_PYPI_TOKEN_PYPI FLIT_PASSWORD "
			     "HATCH_INDEX_AUTH PYPI_TOKEN",
		.hosts = "*.pypi.org:443",
		.other_hosts = "*.pythonhosted.org:443",
	},
};

int service_find(struct arena *arena, const char *name, const struct service **service)
{
	struct suggestion suggestion = { .word = arena_copy(arena, name, strcspn(name, ":")) };
	string_list names = { 0 };

	for (*service = services; *service < services + ARRAY_SIZE(services); ++*service) {
		if (text_equal((*service)->name, suggestion.word))
			return 0;
		suggestion_offer(&suggestion, (*service)->name);
		list_push(arena, &names, (*service)->name);
	}
	return fail(EINVAL, "no such preset (there are %s)%s", text_join(arena, &names, " "),
		    suggestion_text(arena, &suggestion));
}

const struct service *service_of_variable(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(services); i++)
		if (text_is_among(name, services[i].variables))
			return &services[i];
	return NULL;
}

static void add_rules(struct arena *arena, const struct secret_rule *origin, const char *texts,
		      const char *separator, rule_list *rules)
{
	const string_list items = text_split(arena, texts ?: "", separator);

	list_each(item, &items)
		list_push(arena, rules,
			  { .text = *item, .source = origin->source, .line = origin->line });
}

rule_list service_hosts(struct arena *arena, const struct secret_rule *rule,
			const struct service *service)
{
	rule_list hosts = list_copy(arena, &rule->hosts);

	if (service)
		add_rules(arena, rule, service->hosts, " ", &hosts);
	return hosts;
}

/* A remote's address may end in .git or not. Git LFS always adds it. */
static int add_push_rules(struct arena *arena, const struct secret_rule *origin, const char *host,
			  const char *repository, rule_list *rules)
{
	size_t length = strlen(repository);

	if (!strchr(repository, '/') || repository[strspn(repository, REPOSITORY_LETTERS)] ||
	    *repository == '/' || repository[length - 1] == '/')
		return fail(EINVAL, "name the repository as OWNER/NAME");
	if (length > strlen(".git") && text_equal(repository + length - strlen(".git"), ".git"))
		length -= strlen(".git");
	const char *place = arena_printf(arena, "%s:443/%.*s", host, (int)length, repository);
	add_rules(arena, origin,
		  arena_printf(arena,
			       "POST %s/git-receive-pack,POST %s.git/git-receive-pack,"
			       "* %s.git/info/lfs/**,PUT %s.git/gitlab-lfs/**",
			       place, place, place, place),
		  ",", rules);
	return 0;
}

static int add_scope(struct arena *arena, const struct secret_rule *rule,
		     const struct service *service, rule_list *requests)
{
	const char *scope = rule->name + strlen(service->name);
	const char *repository = text_after(scope, ":push=");

	if (!*scope)
		return 0;
	if (!service->git_host)
		return fail(EINVAL, "only a forge's preset can be narrowed");
	if (!repository && !text_equal(scope, ":read"))
		return fail(EINVAL, "expected %s:read or %s:push=OWNER/NAME", service->name,
			    service->name);
	if (rule->hosts.count)
		return fail(EINVAL, "its request rules would not hold for other hosts");
	add_rules(arena, rule, service->read_rules, ",", requests);
	return repository ? add_push_rules(arena, rule, service->git_host, repository, requests)
			  : 0;
}

static int imply(struct arena *arena, const struct secret_rule *rule,
		 struct policy_network *network)
{
	const struct service *service = NULL;

	if (*rule->name == '@') {
		TRY(service_find(arena, rule->name, &service));
		TRY(add_scope(arena, rule, service, &network->requests));
		add_rules(arena, rule, service->other_hosts, " ", &network->allow);
	}
	const rule_list hosts = service_hosts(arena, rule, service);
	list_each(host, &hosts)
		list_push(arena, &network->allow, *host);
	return 0;
}

int services_imply(struct arena *arena, struct policy *policy)
{
	list_each(rule, &policy->secrets)
		if (imply(arena, rule, &policy->network) < 0)
			return fail_within(EINVAL, "secret %s (%s)", rule->name, rule->source);
	return 0;
}
