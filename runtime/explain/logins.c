#include "explain/logins.h"

#include <ctype.h>

#include "base/path.h"
#include "base/text.h"

#define KEYS_ARE_HIDDEN "your keys and their agents are out of reach"

static const char *const signing_errors[] = {
	"gpg failed to sign the data",
	"Couldn't load public key",
	"Couldn't get agent socket",
	"gpg.ssh.defaultKeyCommand failed",
};

static bool is_in_host(char character)
{
	return isalnum((uint8_t)character) || character == '.' || character == '-';
}

static const char *find(struct bytes errors, const char *text)
{
	return memmem(errors.data, errors.size, text, strlen(text));
}

/* The host's name that ends where `text` starts, or NULL. */
static const char *host_before(struct arena *arena, struct bytes errors, const char *text)
{
	const char *end = find(errors, text), *start = end;

	while (start && start > errors.data && is_in_host(start[-1]))
		start--;
	return start == end ? NULL : arena_copy(arena, start, (size_t)(end - start));
}

/* The one that starts where `text` ends. */
static const char *host_after(struct arena *arena, struct bytes errors, const char *text)
{
	const char *found = find(errors, text), *start = found ? found + strlen(text) : NULL;
	const char *end = start;

	while (end && end < errors.data + errors.size && is_in_host(*end))
		end++;
	return start == end ? NULL : arena_copy(arena, start, (size_t)(end - start));
}

static bool has_grant(const struct sandbox *sandbox, const char *start)
{
	list_each(rule, &sandbox->policy.sockets)
		if (text_after(rule->text, start))
			return true;
	return false;
}

static struct denial explain_ssh(struct arena *arena, struct bytes errors)
{
	const char *host = host_before(arena, errors, ": Permission denied (publickey");

	if (host)
		return (struct denial){ .operation = "login",
					.target = host,
					.source = KEYS_ARE_HIDDEN,
					.grant = arena_printf(arena, "--socket @ssh:%s", host) };
	if (!find(errors, "Host key verification failed"))
		return (struct denial){ 0 };
	return (struct denial){ .operation = "login",
				.target = "by ssh",
				.source = "~/.ssh is denied; --socket @ssh:HOST allows one host" };
}

/* The helper that would have answered reads a denied file or asks a service, and says nothing. */
static struct denial explain_http(struct arena *arena, struct bytes errors)
{
	const char *host =
		host_after(arena, errors, "could not read Username for 'https://")
			?: host_after(arena, errors, "could not read Username for 'http://");

	if (!host)
		return (struct denial){ 0 };
	return (struct denial){
		.operation = "login",
		.target = host,
		.source = "git's saved logins, such as ~/.git-credentials, are out of reach; "
			  "--secret lends one without showing it",
	};
}

static struct denial explain_signing(struct bytes errors)
{
	for (size_t i = 0; i < ARRAY_SIZE(signing_errors); i++)
		if (find(errors, signing_errors[i]))
			return (struct denial){ .operation = "sign",
						.target = "a commit or a tag",
						.source = KEYS_ARE_HIDDEN,
						.grant = "--socket @sign" };
	return (struct denial){ 0 };
}

bool logins_explain(const struct sandbox *sandbox, struct bytes errors, denial_handler *report,
		    void *context)
{
	auto_arena struct arena arena = { 0 };
	const struct denial signing = explain_signing(errors), ssh = explain_ssh(&arena, errors),
			    http = explain_http(&arena, errors);

	if (signing.operation && !has_grant(sandbox, "@sign"))
		report(&signing, context);
	if (ssh.operation && !has_grant(sandbox, "@ssh:"))
		report(&ssh, context);
	if (http.operation)
		report(&http, context);
	return signing.operation || ssh.operation || http.operation;
}

bool logins_are_lent(const struct sandbox *sandbox)
{
	return has_grant(sandbox, "@") || sandbox->config.agent.network.secrets.count > 0;
}

bool logins_has_file(const struct sandbox *sandbox, const char *path)
{
	static const char *const places[] = { ".ssh", ".gnupg", ".netrc", ".git-credentials",
					      ".config/git/credentials" };
	const char *rest = sandbox->home ? path_below(path, sandbox->home) : NULL;

	for (size_t i = 0; rest && i < ARRAY_SIZE(places); i++)
		if (path_below(rest, places[i]))
			return true;
	return false;
}
