#include "secrets/redact.h"

#include <ctype.h>

#include "base/text.h"
#include "secrets/hider.h"
#include "secrets/plain.h"
#include "secrets/secret.h"
#include "secrets/value.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define NAME_CHARACTERS LETTERS DIGITS "_.-"
#define BLANKS " \t"
#define SPACES BLANKS "\r\n"
#define NO_BREAK_SPACE "\u00a0"
#define WORD_ENDS SPACES "\"<>"
#define REGISTRY_LOGINS "_authToken npmAuthToken npmAuthIdent token"

/* clang-format off */
/* On a line with one of these, what looks random is no secret. Azure names a feed by UUIDs. */
static const char *const public_marks[] = {
	"CERTIFICATE", "checksum", "fingerprint", "/_packaging/", NULL,
};

/* Any other name with a dot, which Bundler writes as "__", is a host, and its value a login. */
static const char *const bundler_groups[] = {
	"BUNDLE_BUILD__", "BUNDLE_GEM__", "BUNDLE_LOCAL__", "BUNDLE_MIRROR__", NULL,
};
/* clang-format on */

struct redactor {
	struct arena *arena;
	enum redaction_reach reach;
	enum settings_format format;
	struct hider hider;
	LIST(char) kept;
	bool in_headers; /* Maven's <httpHeaders>, where a <value> may be a token */
	bool in_properties;
};

static struct redactor redactor_of(struct arena *arena, const struct redaction_terms *terms,
				   struct redacted_settings *result)
{
	return (struct redactor){ .arena = arena,
				  .reach = terms->reach,
				  .format = terms->format,
				  .hider = { .arena = arena, .terms = terms, .result = result } };
}

static const char *text_of(const struct redactor *self, const char *from, const char *end)
{
	return arena_copy(self->arena, from, from < end ? (size_t)(end - from) : 0);
}

static void keep(struct redactor *self, const char *from, const char *end)
{
	size_t size = from < end ? (size_t)(end - from) : 0;
	memcpy(list_extend(self->arena, &self->kept, 1, size), from, size);
}

static void keep_text(struct redactor *self, const char *text)
{
	keep(self, text, text + strlen(text));
}

static const char *give_up(struct redactor *self, const char *at)
{
	self->hider.is_lost = true;
	return at + strlen(at);
}

static const char *line_end(const char *at)
{
	return at + strcspn(at, "\r\n");
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_after(text, *prefixes))
			return true;
	return false;
}

/* The "@" that ends the login at the start of an address, or NULL. */
static const char *login_end(const char *address, bool is_web)
{
	size_t length = strcspn(address, "/");
	const char *at = memrchr(address, '@', length), *colon = memchr(address, ':', length);

	/* What is no port is a password with a slash in it. */
	if (!at && colon && *address != '[' && isalnum((unsigned char)colon[1]) &&
	    isalnum((unsigned char)colon[1 + strspn(colon + 1, DIGITS)]))
		at = strchr(colon, '@');
	if (!at || at == address)
		return NULL;
	if (colon && colon < at)
		return plain_is_harmless(colon + 1, at) ? NULL : at;
	return is_web && !plain_is_harmless(address, at) ? at : NULL;
}

/* Leaves out a login, conda's /t/TOKEN, and a query, which may be signed. */
static void keep_address(struct redactor *self, const char *address, bool is_web)
{
	const char *login = login_end(address, is_web), *at = login ? login + 1 : address;

	if (login) {
		const char *colon = memchr(address, ':', (size_t)(login - address));
		const char *secret = colon ? colon + 1 : address;
		const char *shown = hider_login(&self->hider, text_of(self, secret, login));
		if (*shown)
			keep_text(self, arena_printf(self->arena, "%s%s@",
						     text_of(self, address, secret), shown));
	}
	while (*at) {
		size_t length = 0;
		if (is_web && text_after(at, "/t/") && at[3] != '$')
			length = 3 + strcspn(at + 3, "/',]");
		else if (is_web && *at == '?')
			length = strcspn(at, "',]");
		if (length)
			hider_login(&self->hider, "");
		else
			keep(self, at, at + 1);
		at += length ?: 1;
	}
}

/* A proxy may be written with no scheme, and a list with no spaces. */
static void keep_word(struct redactor *self, char *word)
{
	char *mark = strstr(word, "://");

	if (!mark) {
		const char *value = word + strspn(word, NAME_CHARACTERS);
		value = *value == '=' ? value + 1 : word;
		value += *value == '\'';
		keep(self, word, value);
		keep_address(self, value, false);
	}
	while (mark) {
		char *address = mark + strlen("://"), *next = strstr(address, "://");
		bool is_web = mark - word < 3 || strncmp(mark - 3, "ssh", 3) != 0;
		keep(self, word, address);
		if (next)
			*next = '\0';
		keep_address(self, address, is_web);
		if (next)
			*next = ':';
		word = mark = next;
	}
}

static void redact_addresses(struct redactor *self, const char *at)
{
	while (*at) {
		size_t length = strcspn(at, WORD_ENDS), gap = strspn(at + length, WORD_ENDS);
		keep_word(self, arena_copy(self->arena, at, length));
		keep(self, at + length, at + length + gap);
		at += length + gap;
	}
}

static bool is_public_line(const char *line)
{
	for (const char *const *mark = public_marks; *mark; mark++)
		if (memmem(line, (size_t)(line_end(line) - line), *mark, strlen(*mark)))
			return true;
	return false;
}

/* The name that begins the line that is being kept, or in XML that of its last tag. */
static const char *current_setting(const struct redactor *self)
{
	size_t start = self->kept.count;

	while (start &&
	       !strchr(self->format == SETTINGS_XML ? "<" : "\r\n", self->kept.items[start - 1]))
		start--;
	const char *line =
		arena_copy(self->arena, (self->kept.items ?: "") + start, self->kept.count - start);
	line += strspn(line, BLANKS "-\"'");
	size_t length = strspn(line, NAME_CHARACTERS);
	return length ? arena_copy(self->arena, line, length) : "a value";
}

/* A placeholder may be longer than a word, as "Bearer " and the rest is. */
static const char *hide_word(struct redactor *self, const char *word)
{
	list_each(placeholder, &self->hider.issued)
		if (strstr(*placeholder, word))
			return word;
	return hider_hide(&self->hider, current_setting(self), word);
}

/*
 * These give themselves away, whatever the setting is called. Looking random never makes a value
 * show: it only takes more out of an address or free text. A file's path may hold a hash.
 */
static void redact_tokens(struct redactor *self, const char *at)
{
	bool is_public = is_public_line(at), in_path = false;

	for (char before = ' '; *at; before = at[-1]) {
		size_t length = strspn(at, NAME_CHARACTERS) ?: 1;
		if (*at == '\r' || *at == '\n')
			is_public = is_public_line(at + 1);
		if (strchr(WORD_ENDS "='!", before))
			in_path = (*at == '/' && at[1] != '/') || text_after(at, "gitdir:");
		if (secret_is_token(at, length) || (self->reach == REDACT_DOUBTFUL && !is_public &&
						    !in_path && secret_is_random(at, length)))
			keep_text(self, hide_word(self, text_of(self, at, at + length)));
		else
			keep(self, at, at + length);
		at += length;
	}
}

/* A line that starts with "//" is one registry's login. */
static bool is_npm_setting(const char *name)
{
	return memchr(name, '=', strcspn(name, "\r\n")) && !strchr("#;/_", *name) &&
	       !secret_names_setting(name, strcspn(name, BLANKS "=["));
}

static bool holds_no_secret(const struct redactor *self, const char *name, size_t length,
			    const char *value, const char *end)
{
	if (plain_is_harmless(value, end))
		return true;
	if (self->format == SETTINGS_BUNDLER)
		return false;
	return self->reach == REDACT_EVIDENT
		       ? plain_is_mention(name, length, value, end)
		       : !memchr(value, '\n', (size_t)(end - value)) &&
				 !value_secret_parts(self->arena,
						     text_of(self, name, name + length),
						     plain_unwrap(self->arena, value, end))
					  .count;
}

/* A comment may be an old login. A registry's user and its certificates' paths are no secret. */
static bool is_npm_secret(const struct redactor *self, const char *line)
{
	const char *name = line + strspn(line, BLANKS "#;"), *value = strchr(name, '=');
	size_t length = strcspn(name, BLANKS "=[");

	return value && secret_names_setting(name, length) &&
	       !holds_no_secret(self, name, length, value + 1, line_end(value));
}

static void keep_npm_login(struct redactor *self, const char *line)
{
	const char *value = strchr(line, '=') + 1;
	const char *shown =
		hider_login(&self->hider, plain_unwrap(self->arena, value, line_end(value)));

	if (*shown)
		keep_text(self,
			  arena_printf(self->arena, "%s%s\n", text_of(self, line, value), shown));
}

static void redact_npm(struct redactor *self, const char *at)
{
	for (const char *end; *at; at = end) {
		const char *line = arena_copy(self->arena, at, (size_t)(line_end(at) - at));
		bool is_secret = is_npm_secret(self, line);

		end = line_end(at);
		end += text_after(end, "\r\n") ? 2 : *end != '\0';
		self->hider.found |= is_secret;
		if (self->reach == REDACT_EVIDENT && !is_secret)
			keep(self, at, end);
		else if (is_npm_setting(line + strspn(line, BLANKS)))
			keep_text(self, arena_printf(self->arena, "%s\n", line));
		else if (text_after(line, "//") && strstr(line, "/:_authToken") &&
			 strchr(line, '='))
			keep_npm_login(self, line);
	}
}

static bool is_flat(const struct redactor *self)
{
	return self->format == SETTINGS_FLAT || self->format == SETTINGS_GRADLE;
}

/* Where the scanner is in its line. */
struct line {
	const char *start, *first_word, *first_word_end;
	bool in_quotes, in_braces;
};

static struct line line_at(const char *start)
{
	const char *word = start + strspn(start, BLANKS "#;!");

	return (struct line){ .start = start,
			      .first_word = word,
			      .first_word_end = word + strcspn(word, SPACES "=") };
}

/* With the lines that continue it: after a backslash, or further indented. */
static const char *plain_value_end(const struct redactor *self, const struct line *line,
				   const char *value)
{
	size_t indent = strspn(line->start, BLANKS);
	const char *end = line_end(value);

	for (;;) {
		const char *next = end + strspn(end, "\r\n");
		if (!*next || (is_flat(self) ? end[-1] != '\\' : strspn(next, BLANKS) <= indent))
			return end;
		end = line_end(next);
	}
}

static const char *value_end(struct redactor *self, const struct line *line, const char *value)
{
	if (line->in_quotes)
		return value + strcspn(value, "\"\r\n");
	if (is_flat(self) || line->start[strspn(line->start, BLANKS)] == '#')
		return plain_value_end(self, line, value);
	if (text_after(value, "<<") || *value == '[' || *value == '{')
		return give_up(self, value);
	if (*value != '"' && *value != '\'')
		return line->in_braces ? value + strcspn(value, ",}\r\n")
				       : plain_value_end(self, line, value);
	size_t quotes = value[1] == *value && value[2] == *value ? 3 : 1;
	for (const char *at = value + quotes; *at; at++) {
		if (at[1] && (*value == '"' ? *at == '\\' : quotes == 1 && text_after(at, "''")))
			at++;
		else if (strncmp(at, value, quotes) == 0)
			return at + quotes;
	}
	return give_up(self, value);
}

/* Where the value of the name that ends at `at` starts, or NULL if it is given none. */
static const char *value_start(const struct redactor *self, struct line *line, const char *at)
{
	bool is_flat_key = is_flat(self) && at <= line->first_word_end;
	const char *end = at + (*at == '"' || *at == '\''),
		   *sign = end + strspn(end, BLANKS NO_BREAK_SPACE);

	if (*sign == '=' || (*sign == ':' && (end > at || strchr(SPACES NO_BREAK_SPACE, sign[1]) ||
					      (is_flat_key && !line->in_quotes))))
		sign += 1 + strspn(sign + 1, BLANKS);
	else if (!is_flat_key || sign == end ||
		 line->first_word != line->start + strspn(line->start, BLANKS))
		return NULL;
	line->in_quotes ^= *at == '"';
	return sign;
}

static bool is_bundler_login(const char *name, size_t length)
{
	return text_after(name, "BUNDLE_") && !starts_with_any(name, bundler_groups) &&
	       (memmem(name, length, "__", 2) || text_after(name + length, "://") ||
		text_after(name, "BUNDLE_LOCALHOST"));
}

/* It keeps its quotes. Most formats need some around nothing. */
static void hide_value(struct redactor *self, const struct line *line, const char *name,
		       const char *value, const char *end)
{
	const char *secret = plain_unwrap(self->arena, value, end);
	const char *shown = text_is_among(name, REGISTRY_LOGINS) && self->format != SETTINGS_GRADLE
				    ? hider_login(&self->hider, secret)
				    : hider_hide(&self->hider, name, secret);
	bool is_quoted = *value == '"' || (!is_flat(self) && (*value == '\'' || !*shown));
	const char *quote = is_quoted && !line->in_quotes ? "\"" : "";
	bool needs_space = value[-1] == ':' && (*quote || !is_flat(self)) && !line->in_quotes;

	keep_text(self, arena_printf(self->arena, "%s%s%s%s", needs_space ? " " : "", quote, shown,
				     quote));
}

/* Takes one name, with its value if that is a secret, and returns what follows. */
static const char *take_name(struct redactor *self, struct line *line, const char *name)
{
	size_t length = strspn(name, NAME_CHARACTERS);
	const char *value = NULL;

	if (self->format == SETTINGS_BUNDLER && name <= line->first_word_end &&
	    is_bundler_login(name, length))
		value = line->first_word_end + strspn(line->first_word_end, BLANKS);
	else if (secret_names_setting(name, length))
		value = value_start(self, line, name + length);
	if (!value) {
		keep(self, name, name + length);
		return name + length;
	}
	const char *end = value_end(self, line, value);
	if (holds_no_secret(self, name, length, value, end)) {
		keep(self, name, end);
		return end;
	}
	keep(self, name, value);
	/* A comment is dropped whole, so nobody need hear of a placeholder in it. */
	if (self->reach == REDACT_DOUBTFUL &&
	    strchr("#;", line->start[strspn(line->start, BLANKS)]))
		self->hider.found = true;
	else
		hide_value(self, line, text_of(self, name, name + length), value, end);
	return end;
}

static void redact_values(struct redactor *self, const char *at)
{
	struct line line = line_at(at);

	while (*at) {
		if (strchr(NAME_CHARACTERS, *at)) {
			at = take_name(self, &line, at);
			continue;
		}
		line.in_quotes ^= *at == '"';
		line.in_braces |= *at == '{' && !line.in_quotes;
		if (*at == '\r' || *at == '\n')
			line = line_at(at + 1);
		keep(self, at, at + 1);
		at++;
	}
}

/* NuGet writes <add key="Password" value="...">, and <fileCert password="...">. */
static bool has_secret_attribute(const char *tag)
{
	const char *given = strstr(tag, "value=\"");
	bool is_setting = text_after(tag, "<add") && !strstr(tag, "://") &&
			  !(given && plain_is_harmless(given + 7, strchrnul(given + 7, '"')));

	for (const char *at = tag + strcspn(tag, SPACES); *(at += strspn(at, SPACES));) {
		size_t length = strcspn(at, SPACES "=");
		const char *value = strpbrk(at, "\"'"),
			   *end = value ? strchr(value + 1, *value) : NULL;
		if (!end)
			return false;
		if (length == 3 && text_after(at, "key")
			    ? is_setting &&
				      secret_names_setting(value + 1, (size_t)(end - value - 1))
			    : secret_names_setting(at, length))
			return true;
		at = end + 1;
	}
	return false;
}

static const char *tag_end(const char *at)
{
	while (at && *(at += strcspn(at, "\"'>")) && *at != '>')
		if ((at = strchr(at + 1, *at)))
			at++;
	return at && *at ? at + 1 : NULL;
}

static const char *take_tag(struct redactor *self, const char *at)
{
	const char *name = at + 1, *end = tag_end(at);
	int length = (int)strspn(name, NAME_CHARACTERS);

	if (!end)
		return give_up(self, at);
	bool is_empty = end[-2] == '/';
	if (length && has_secret_attribute(arena_copy(self->arena, at, (size_t)(end - at)))) {
		hider_login(&self->hider, "");
		keep_text(self, is_empty ? "" : arena_printf(self->arena, "<%.*s>", length, name));
		return end;
	}
	keep(self, at, end);
	if (text_after(name + (*name == '/'), "httpHeaders>"))
		self->in_headers = *name != '/';
	const char *setting = text_of(self, name, name + length);
	bool is_users = self->in_properties && length;
	if (text_after(name + (*name == '/'), "properties>"))
		self->in_properties = *name != '/';
	bool is_secret = (self->in_headers && text_after(name, "value>")) ||
			 secret_names_setting(name, (size_t)length);
	is_secret |=
		is_users && (text_after(end, "<![") ||
			     !plain_shows(&self->hider, setting,
					  plain_unwrap(self->arena, end, strchrnul(end, '<'))));
	if (is_empty || !is_secret)
		return end;
	const char *close = strstr(end, arena_printf(self->arena, "</%.*s>", length, name));
	if (!close)
		return give_up(self, at);
	if (plain_is_harmless(end, close))
		return end;
	const char *secret = plain_unwrap(self->arena, end, close);
	bool holds_tags = *secret == '<' && secret[1] != '!';
	keep_text(self, holds_tags ? hider_login(&self->hider, "")
				   : hider_hide(&self->hider, setting, secret));
	return close;
}

/* NOLINTNEXTLINE(misc-no-recursion): once, since a comment holds no end of a comment */
static void redact_xml(struct redactor *self, const char *at)
{
	while (*at) {
		const char *end = strchrnul(at, '<');
		if (end > at) {
			keep(self, at, end);
			at = end;
		} else if (!text_after(at, "<!--")) {
			at = take_tag(self, at);
		} else if ((end = strstr(at + 4, "-->"))) {
			const struct redaction_terms terms = { .reach = REDACT_EVIDENT };
			struct redacted_settings unused = { 0 };
			struct redactor comment = redactor_of(self->arena, &terms, &unused);
			const char *inner = arena_copy(self->arena, at + 4, (size_t)(end - at - 4));
			redact_xml(&comment, inner);
			if (strchr(inner, '@'))
				redact_addresses(&comment, inner);
			if (comment.hider.found || comment.hider.is_lost)
				self->hider.found = true;
			else if (self->reach == REDACT_EVIDENT)
				keep(self, at, end + 3);
			at = end + 3;
		} else {
			at = give_up(self, at);
		}
	}
}

static void drop_comments(struct redactor *self, const char *at)
{
	while (*at) {
		const char *end = line_end(at), *first = at + strspn(at, BLANKS);
		end += *end != '\0';
		if (*first != '#' && *first != ';')
			keep(self, at, end);
		at = end;
	}
}

typedef void pass(struct redactor *self, const char *text);

static const char *run_pass(struct redactor *self, pass *run, const char *text)
{
	self->kept.count = 0;
	run(self, text);
	return arena_copy(self->arena, self->kept.items ?: "", self->kept.count);
}

static const char *without_words(struct redactor *self, const char *text)
{
	return run_pass(self, redact_tokens, run_pass(self, redact_addresses, text));
}

const char *redact_words(struct arena *arena, enum redaction_reach reach, const char *text)
{
	const struct redaction_terms terms = { .reach = reach };
	struct redacted_settings unused = { 0 };
	struct redactor self = redactor_of(arena, &terms, &unused);

	return without_words(&self, text);
}

static const char *redact_lines(struct redactor *self, const char *text)
{
	pass *by_name = self->format == SETTINGS_NPM ? redact_npm : redact_values;
	const char *kept = run_pass(self, by_name, run_pass(self, redact_addresses, text));

	if (self->reach == REDACT_DOUBTFUL)
		kept = plain_settings(&self->hider, run_pass(self, drop_comments, kept));
	/* Those passes have dropped the comments, and a token in one still makes the file secret.
	 */
	self->hider.found |= !text_equal(redact_words(self->arena, self->reach, text), text);
	return run_pass(self, redact_tokens, kept);
}

enum redaction redact(struct arena *arena, const struct redaction_terms *terms, struct bytes text,
		      struct redacted_settings *copy)
{
	struct redacted_settings result = { 0 };
	struct redactor self = redactor_of(arena, terms, &result);
	const char *at = text_after(text.data, "\ufeff") ?: text.data;

	if (strlen(text.data) != text.size)
		return REDACTION_IMPOSSIBLE;
	if (terms->format == SETTINGS_GIT)
		at = redact_git(&self.hider, at);
	else if (terms->format ==
		 SETTINGS_XML) /* the comments go first, being most of Maven's own file */
		at = without_words(&self, run_pass(&self, redact_xml, at));
	else
		at = redact_lines(&self, at);
	if (self.hider.is_lost || strstr(at, "PRIVATE KEY"))
		return REDACTION_IMPOSSIBLE;
	*copy = result;
	copy->content = (struct bytes){ .data = (char *)at, .size = strlen(at) };
	return self.hider.found || strstr(text.data, "PRIVATE KEY") ? REDACTION_DONE
								    : REDACTION_NEEDLESS;
}
