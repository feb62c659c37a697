/* Git's settings are read as git reads them, and written again without those that are secret. */
#include "base/text.h"
#include "sandbox/secrets/redact.h"
#include "sandbox/secrets/secret.h"
#include "spec/git_syntax.h"

#define REMOTE_CONDITION "hasconfig:remote.*.url:"

/* A credential helper may be a line of shell that prints the password itself. */
static bool spells_password(const char *value)
{
	for (const char *at = value; (at = strcasestr(at, "password="));) {
		at += strlen("password=");
		if (!strchr("$`%", at[strspn(at, "\"'\\")]))
			return true;
	}
	return false;
}

static bool is_secret(const struct pair *entry, const char *name)
{
	return (secret_names_setting(name, strlen(name)) && !text_after(entry->key, "alias.")) ||
	       text_equal(name, "extraheader") || spells_password(entry->value) ||
	       strstr(entry->value, "PRIVATE KEY");
}

static const char *quoted_value(struct arena *arena, const char *value)
{
	char *quoted = text_escape(arena, value, "\\\"\n");

	for (char *at = quoted; (at = strchr(at, '\n'));)
		*at = 'n';
	return quoted;
}

/* A branch may well be named after a commit. Before git@host, a condition is no login. */
static const char *kept_subsection(struct arena *arena, const char *key, const char *subsection)
{
	const char *address = text_after(subsection, REMOTE_CONDITION);

	if (address)
		return arena_printf(arena, REMOTE_CONDITION "%s", redact_words(arena, address));
	return text_after(key, "branch.") ? subsection : redact_words(arena, subsection);
}

/* A signing key is the public one. `git push -u URL` makes the address a branch's remote. */
static const char *kept_value(struct arena *arena, const struct pair *entry, const char *name)
{
	bool is_public = text_equal(name, "signingkey") ||
			 text_equal(entry->key, "core.worktree") ||
			 (text_after(entry->key, "branch.") && !strstr(entry->value, "://"));

	return is_public ? entry->value : redact_words(arena, entry->value);
}

/* Appends the entry, unless it is a secret. Returns whether it lost anything. */
static bool keep_entry(struct arena *arena, const struct pair *entry, string_list *lines)
{
	const char *first = strchr(entry->key, '.'), *last = strrchr(entry->key, '.');
	const char *inner =
		arena_copy(arena, first + 1, last > first ? (size_t)(last - first - 1) : 0);
	const char *subsection = kept_subsection(arena, entry->key, inner);
	const char *value = kept_value(arena, entry, last + 1);

	/* An alias that has lost a word would be another command. */
	if (is_secret(entry, last + 1) ||
	    (text_after(entry->key, "alias.") && !text_equal(value, entry->value)))
		return true;
	list_push(arena, lines,
		  arena_printf(arena, "[%.*s%s]\n\t%s = \"%s\"\n", (int)(first - entry->key),
			       entry->key,
			       last > first ? arena_printf(arena, " \"%s\"",
							   text_escape(arena, subsection, "\\\""))
					    : "",
			       last + 1, quoted_value(arena, value)));
	return !text_equal(subsection, inner) || !text_equal(value, entry->value);
}

const char *redact_git(struct arena *arena, const char *text, bool *found)
{
	pair_list entries = { 0 };
	string_list lines = { 0 };

	git_config_parse(arena, (struct bytes){ (char *)text, strlen(text) }, &entries);
	list_each(entry, &entries)
		*found |= keep_entry(arena, entry, &lines);
	return text_join(arena, &lines, "");
}
