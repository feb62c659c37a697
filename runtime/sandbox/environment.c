#include "sandbox/environment.h"

#include <strings.h>

#include "base/text.h"
#include "spec/process.h"

/* clang-format off */
/* A word of the name ends in one of these, as in GITHUB_TOKEN and PGPASSWORD. */
static const char *const secret_endings[] = {
	"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL",
	"CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "SSHPASS", NULL,
};

/* These are too short to judge by an ending, and count only after another word. */
static const char *const secret_words[] = {
	"KEY", "PASS", "PWD", "PAT", "AUTH", "DSN", "JWT", "COOKIE", "WEBHOOK", "CREDS", NULL,
};

static const char *const secret_prefixes[] = { "BW_SESSION=", "OP_SESSION_", NULL };

/* Git fails if one of its numbered settings is missing. */
static const char *const plain_prefixes[] = {
	"GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "GIT_CONFIG_PARAMETERS=", "BASH_FUNC_", NULL,
};
/* clang-format on */

static bool starts_with_any(const char *entry, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_after(entry, *prefixes))
			return true;
	return false;
}

static bool word_is_secret(const char *word, size_t length, bool is_first)
{
	for (const char *const *ending = secret_endings; *ending; ending++) {
		size_t size = strlen(*ending);
		if (length >= size && strncasecmp(word + length - size, *ending, size) == 0)
			return true;
	}
	for (const char *const *secret = secret_words; *secret && !is_first; secret++)
		if (length == strlen(*secret) && strncasecmp(word, *secret, length) == 0)
			return true;
	return false;
}

static bool holds_password(const char *value)
{
	for (const char *url = value; (url = strstr(url, "://"));) {
		url += strlen("://");
		const char *at = memrchr(url, '@', strcspn(url, "/ \t\n"));
		if (at && memchr(url, ':', (size_t)(at - url)))
			return true;
	}
	return strstr(value, "PRIVATE KEY-----") || strcasestr(value, ";password=") ||
	       strcasestr(value, ";accountkey=");
}

bool environment_is_secret(const char *entry)
{
	const char *value = strchrnul(entry, '=');

	if (starts_with_any(entry, plain_prefixes))
		return false;
	for (const char *word = entry; word < value;) {
		size_t length = strcspn(word, "_-.:=");
		if (word_is_secret(word, length, word == entry))
			return true;
		word += length + 1;
	}
	return starts_with_any(entry, secret_prefixes) || holds_password(value);
}

string_list environment_filter(struct arena *arena, char *const *host, string_list *removed)
{
	string_list env = { 0 };

	for (; *host; host++) {
		const char *value = strchr(*host, '=');
		if (!value || value == *host)
			continue;
		if (environment_is_secret(*host))
			list_push(arena, removed,
				  arena_copy(arena, *host, (size_t)(value - *host)));
		else
			list_push(arena, &env, *host);
	}
	return env;
}

void environment_apply(struct arena *arena, const rule_list *rules, string_list *env)
{
	list_each(rule, rules) {
		size_t length = strcspn(rule->text, "=");
		const char *name = arena_copy(arena, rule->text, length);
		const char *value = rule->text[length] ? rule->text + length + 1 : getenv(name);

		if (value)
			env_set(arena, env, name, value);
	}
}
