/* Git's settings are read as git reads them, and written again without those that are secret. */
#include "base/text.h"
#include "git/syntax.h"
#include "secrets/hider.h"
#include "secrets/plain.h"
#include "secrets/secret.h"

#define REMOTE_CONDITION "hasconfig:remote.*.url:"

/* Those of git itself that take free text, and those of its usual companions. */
#define KNOWN_SECTIONS                                                                                      \
	"alias attr blame branch browser bundle checkout color column commit completion core credential "   \
	"diff difftool extensions fetch filter format fsck gc gpg gui guitool help hook http i18n "         \
	"imap include includeif init interactive log mailmap maintenance man merge mergetool notes "        \
	"pack pager pretty promisor pull push rebase receive remote remotes safe sendemail sequence stash " \
	"submodule tag tar trace2 trailer transfer uploadpack url versionsort web "                         \
	"add advice am apply author clean clone committer feature fsmonitor gitcvs gitweb grep index "      \
	"instaweb lsrefs mailinfo protocol reftable repack replay rerere revert showbranch sideband "       \
	"sparse ssh status worktree "                                                                       \
	"delta diff-so-fancy gitflow lfs svn-remote tig"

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

/* A branch may well be named after a commit. Before git@host, a condition is no login. */
static const char *kept_subsection(struct arena *arena, enum redaction_reach reach, const char *key,
				   const char *subsection)
{
	const char *address = text_after(subsection, REMOTE_CONDITION);

	if (address)
		return arena_printf(arena, REMOTE_CONDITION "%s",
				    redact_words(arena, reach, address));
	return text_after(key, "branch.") ? subsection : redact_words(arena, reach, subsection);
}

/* A signing key is the public one. `git push -u URL` makes the address a branch's remote. */
static const char *kept_value(struct hider *hider, const struct pair *entry, const char *name)
{
	struct arena *arena = hider->arena;
	const enum redaction_reach reach = hider->terms->reach;
	const char *section = arena_copy(arena, entry->key, strcspn(entry->key, "."));
	bool is_public = text_equal(name, "signingkey") ||
			 text_equal(entry->key, "core.worktree") ||
			 (text_after(entry->key, "branch.") && !strstr(entry->value, "://"));

	if (is_public)
		return entry->value;
	const char *value = redact_words(arena, reach, entry->value);
	if (reach == REDACT_EVIDENT || text_is_among(section, KNOWN_SECTIONS) ||
	    (*value && plain_shows(hider, name, value)))
		return value;
	if (!hider->terms->workspace)
		return plain_words(arena, value);
	return *entry->value ? hider_hide(hider, arena_printf(arena, "%s.%s", section, name),
					  entry->value)
			     : value;
}

/* Appends the entry, unless it is a secret. Returns whether it lost anything. */
static bool keep_entry(struct hider *hider, const struct pair *entry, string_list *lines)
{
	struct arena *arena = hider->arena;
	const char *first = strchr(entry->key, '.'), *last = strrchr(entry->key, '.');
	const char *inner =
		arena_copy(arena, first + 1, last > first ? (size_t)(last - first - 1) : 0);
	const char *subsection = kept_subsection(arena, hider->terms->reach, entry->key, inner);

	if (is_secret(entry, last + 1))
		return true;
	const char *value = kept_value(hider, entry, last + 1);
	/* An alias that has lost a word would be another command. */
	if (text_after(entry->key, "alias.") && !text_equal(value, entry->value))
		return true;
	list_push(arena, lines,
		  git_config_format(arena,
				    arena_copy(arena, entry->key, (size_t)(first - entry->key)),
				    last > first ? subsection : NULL,
				    (struct pair){ .key = last + 1, .value = value }));
	return !text_equal(subsection, inner) || !text_equal(value, entry->value);
}

const char *redact_git(struct hider *hider, const char *text)
{
	struct arena *arena = hider->arena;
	pair_list entries = { 0 };
	string_list lines = { 0 };

	git_config_parse(arena, (struct bytes){ (char *)text, strlen(text) }, &entries);
	list_each(entry, &entries)
		if (keep_entry(hider, entry, &lines))
			hider->found = true;
	return text_join(arena, &lines, "");
}
