#include "secrets/plain.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "secrets/value.h"

#define SMALL "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define BLANKS " \t"
#define WRAPPING BLANKS "\r\n\"'"
#define WORD_ENDS WRAPPING ",[]{}\\"
#define PASSWORD_LENGTH_MIN 6
#define GENERATED_LENGTH_MIN 16

/* clang-format off */
/* A name ends in one of these, or in its plural. */
static const char *const text_endings[] = {
	/* places */
	"bin", "cache", "cert", "certificate", "channel", "dir", "directory", "file", "fn", "folder",
	"home", "host", "index", "link", "location", "log", "mirror", "module", "path", "prefix",
	"proxy", "registry", "repository", "root", "server", "store", "url", "verify", "whitelist",
	/* people */
	"agent", "author", "email", "license", "name", "user",
	/* packages */
	"abi", "arch", "binary", "checksum", "constraint", "dependencies", "exclude", "extension",
	"include", "only", "override", "package", "pattern", "platform", "prerelease", "python",
	"range", "scope", "script", "spec", "tag", "target", "version", "with", "without",
	/* programs and the rest */
	"arg", "backend", "before", "browser", "ca", "command", "editor", "encoding", "feature",
	"filter", "flag", "format", "fromenv", "message", "mode", "newer", "opt", "option",
	"preference", "preload", "prompt", "protocol", "setting", "shell", "strategy", "type",
};

/* The tools' own settings that take one of a few words, and have none of those endings. */
#define CHOICES \
	"access also audit color global-style install-links location loglevel omit " \
	"replace-registry-host viewer which cpu libc os node-linker nodeLinker reporter linker auto " \
	"nmHoistingLimits checksumBehavior cacheMigrationMode winLinkType lastUpdateCheck " \
	"package-import-method packageImportMethod progress-bar root-user-action exists-action " \
	"use-deprecated implementation resolution python-downloads torch-backend solver subdir subdirs " \
	"channel_priority channel_alias safety_checks path_conflict default_activation_env " \
	"allow-git allow-remote git heading preid call cidr workspace filter-prod pack-destination " \
	"dest src report requirement editable experimental track_features BUNDLE_JOBS BUNDLE_SYSTEM_BINDIR BUNDLE_TRUST___POLICY"

/* Bundler's names end in a gem's. The rest are Gradle's and Maven's own properties. */
static const char *const text_beginnings[] = {
	"BUNDLE_BUILD__", "BUNDLE_GEM__", "BUNDLE_LOCAL__", "BUNDLE_MIRROR__",
	"org.gradle.", "systemProp.", "android.", "kotlin.", "maven.", "project.",
};

/* A name that ends in one of these only speaks of a secret, as jwtVersion and auth-type do. */
static const char *const mention_endings[] = {
	"alias", "dir", "file", "path", "projectkey", "schemes", "type", "url", "version",
};

static const char *const harmless_values[] = {
	"true", "false", "none", "null",
	/* in the comments of the settings that Maven is installed with */
	"proxypass", "repopwd", "/path/to/private/key", "optional; leave empty if not used.",
};
/* clang-format on */

static bool is_all(const char *text, size_t length, const char *characters)
{
	return strspn(text, characters) >= length;
}

/* $NAME, %NAME% and ${NAME}, which may have an empty default. */
static bool is_variable(const char *value, size_t length)
{
	static const char name[] = SMALL CAPITALS DIGITS "_.-";

	if (text_after(value, "${")) {
		const char *rest = value + 2 + strspn(value + 2, name);
		return rest + strspn(rest, ":-?") == value + length - 1 && value[length - 1] == '}';
	}
	if (*value == '%')
		return length > 2 && value[length - 1] == '%' &&
		       is_all(value + 1, length - 2, CAPITALS "_");
	return *value == '$' &&
	       (is_all(value + 1, length - 1, CAPITALS "_") ||
		(memchr(value, '_', length) && is_all(value + 1, length - 1, SMALL "_")));
}

static void unwrap(const char **value, const char **end)
{
	while (*value < *end && strchr(WRAPPING, **value))
		++*value;
	while (*end > *value && strchr(WRAPPING, (*end)[-1]))
		--*end;
}

const char *plain_unwrap(struct arena *arena, const char *value, const char *end)
{
	unwrap(&value, &end);
	return arena_copy(arena, value, value < end ? (size_t)(end - value) : 0);
}

bool plain_is_harmless(const char *value, const char *end)
{
	unwrap(&value, &end);
	if (value >= end)
		return true;
	size_t length = (size_t)(end - value);
	for (size_t i = 0; i < ARRAY_SIZE(harmless_values); i++)
		if (length == strlen(harmless_values[i]) &&
		    strncasecmp(value, harmless_values[i], length) == 0)
			return true;
	const char *joint = memmem(value, length, "}:${", 4); /* a user and a password */
	if (!joint)
		return is_variable(value, length);
	return is_variable(value, (size_t)(joint + 1 - value)) &&
	       is_variable(joint + 2, (size_t)(end - joint - 2));
}

/* One base64 text in 64 starts with a slash too, but not with a directory's name after it. */
static bool is_path(const char *value, size_t length)
{
	static const char *const starts[] = { "~/", "./", "../", "$HOME/", "${", "/Users/" };
	size_t top = strspn(value + 1, SMALL);

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_after(value, starts[i]))
			return true;
	return *value == '/' && top >= 3 && (top + 1 == length || value[top + 1] == '/');
}

static bool is_version(const char *value, size_t length)
{
	return length < GENERATED_LENGTH_MIN && is_all(value, length, DIGITS ".^~<>=*-");
}

/* An address has lost its login to an earlier pass. */
static bool is_place_or_version(const char *value, size_t length)
{
	return is_path(value, length) ||
	       (memmem(value, length, "://", 3) && !memchr(value, ' ', length)) ||
	       (is_version(value, length) && memchr(value, '.', length));
}

static bool is_plain_word(const char *word, size_t length)
{
	size_t letters = 0;

	for (size_t i = 0; i < length; i++)
		letters += islower((unsigned char)word[i]) != 0;
	return length < PASSWORD_LENGTH_MIN || is_place_or_version(word, length) ||
	       is_version(word, length) || is_variable(word, length) ||
	       (letters < GENERATED_LENGTH_MIN && is_all(word, length, SMALL "-_.:/"));
}

static bool ends_with(const char *name, size_t length, const char *ending)
{
	size_t size = strlen(ending);

	return length >= size && strncasecmp(name + length - size, ending, size) == 0;
}

/* The names of properties are the user's own, and most of those are for logins. */
static bool takes_text(const struct hider *hider, const char *name)
{
	size_t length = strlen(name), singular = length - ends_with(name, length, "s");

	for (size_t i = 0; i < ARRAY_SIZE(text_beginnings); i++)
		if (text_after(name, text_beginnings[i]))
			return true;
	if (hider->terms->format == SETTINGS_GRADLE || hider->terms->format == SETTINGS_XML)
		return false;
	if (text_is_among(name, CHOICES))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(text_endings); i++)
		if (ends_with(name, length, text_endings[i]) ||
		    ends_with(name, singular, text_endings[i]))
			return true;
	return false;
}

bool plain_shows(const struct hider *hider, const char *name, const char *value)
{
	size_t length = strlen(value);

	return takes_text(hider, name) || plain_is_harmless(value, value + length) ||
	       is_place_or_version(value, length) ||
	       !value_secret_parts(hider->arena, name, value).count;
}

bool plain_is_mention(const char *name, size_t length, const char *value, const char *end)
{
	size_t size = value < end ? (size_t)(end - value) : 0;
	const char *dot = memchr(value, '.', size), *comment = memmem(value, size, "} #", 3);

	if (memchr(value, '\n', size)) /* further settings may be nested in it */
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(mention_endings); i++)
		if (ends_with(name, length, mention_endings[i]))
			return true;
	if (comment)
		return plain_is_harmless(value, comment + 1);
	return dot && dot != memrchr(value, '.', size) && is_version(value, size);
}

const char *plain_words(struct arena *arena, const char *value)
{
	char *kept = arena_alloc(arena, strlen(value) + 1), *end = kept;

	while (*value) {
		const char *variable = text_after(value, "${");
		size_t length =
			variable ? 2 + strcspn(variable, WRAPPING) : strcspn(value, WORD_ENDS);
		if (!length || is_plain_word(value, length))
			end = mempcpy(end, value, length ?: 1);
		value += length ?: 1;
	}
	return kept;
}

/*
 * Where the value starts in "NAME = VALUE", "NAME: VALUE" or "NAME VALUE"; NULL if none is named.
 */
static const char *find_value(const char *name, bool is_property, size_t *length)
{
	bool is_quoted = *name == '"' || *name == '\'';
	const char *end = is_quoted ? strchr(name + 1, *name)
				    : name + strcspn(name, is_property ? BLANKS "=:" : BLANKS "=[");

	if (!end || memmem(name, (size_t)(end - name), "://", 3) == end - 3)
		return NULL;
	*length = (size_t)(end - name) - (end > name && end[-1] == ':');
	end += is_quoted ? 1 : text_after(end, "[]") ? 2 : 0;
	const char *sign = end + strspn(end, BLANKS);
	if (*sign == '=' || *sign == ':')
		return sign + 1;
	return (end > name && end[-1] == ':') || (sign > end && *sign) ? end : NULL;
}

/* The setting to which further lines belong: those of a list, or further indented. */
struct parent {
	const char *name;
	size_t indent;
	bool is_continued; /* by a backslash */
};

static const char *judge_value(struct hider *hider, const char *name, const char *value)
{
	return plain_shows(hider, name, value) ? value : hider_hide(hider, name, value);
}

/* The items of a list, or of a table such as { url = "...", mine = "..." }. */
static const char *judge_items(struct hider *hider, const char *name, const char *at)
{
	struct arena *arena = hider->arena;
	string_list pieces = { 0 };

	for (bool in_table = false; *at && *at != '#';) {
		const char *close = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
		const char *start = at + (close != NULL);
		const char *end = close ?: start + strcspn(start, WORD_ENDS "=");
		const char *after = end + (close != NULL || end == start);
		const char *item = arena_copy(arena, start, (size_t)(end - start));
		const char *sign = after + strspn(after, BLANKS);

		in_table |= *at == '{';
		if (in_table && *item && !close && (end[-1] == ':' || *sign == '='))
			name = item;
		else
			item = judge_value(hider, name, item);
		list_push(arena, &pieces,
			  arena_printf(arena, "%.*s%s%.*s", (int)(start - at), at, item,
				       (int)(after - end), end));
		at = after;
	}
	return text_join(arena, &pieces, "");
}

/* The rest of a line, with its value hidden unless that shows. A comment after it is dropped. */
static const char *judge_rest(struct hider *hider, const char *name, const char *rest)
{
	struct arena *arena = hider->arena;
	const char *start = rest + strspn(rest, BLANKS);
	bool is_nested = hider->terms->format == SETTINGS_NESTED;

	if (takes_text(hider, name) || !start[strspn(start, BLANKS "|>-\\")])
		return rest;
	if (is_nested && strchr("[]{}\"'", *start))
		return judge_items(hider, name, rest);
	const char *end = (is_nested ? strstr(start, " #") : NULL) ?: strchr(start, '\0');
	bool is_continued = end[-1] == '\\';
	end -= is_continued;
	unwrap(&start, &end);
	return arena_printf(
		arena, "%.*s%s%s", (int)(start - rest), rest,
		judge_value(hider, name, arena_copy(arena, start, (size_t)(end - start))),
		is_nested && !is_continued ? "" : end);
}

static const char *judge_line(struct hider *hider, const char *line, struct parent *parent)
{
	struct arena *arena = hider->arena;
	const enum settings_format format = hider->terms->format;
	size_t indent = strspn(line, BLANKS), length = 0;
	const char *name = text_after(line + indent, "- ") ?: line + indent;
	const char *value =
		parent->is_continued ? NULL : find_value(name, format == SETTINGS_GRADLE, &length);

	parent->is_continued = format == SETTINGS_GRADLE && *line && line[strlen(line) - 1] == '\\';
	/* A section of INI or TOML, or a block of HCL. */
	if (format == SETTINGS_NESTED &&
	    ((*line == '[' && strchr(line, ']')) ||
	     (*name && line[strlen(line) - 1] == '{' && !strchr(line, '='))))
		return line;
	if (format == SETTINGS_NESTED && indent > parent->indent && takes_text(hider, parent->name))
		return line;
	if (value) {
		parent->name = plain_unwrap(arena, name, name + length);
		parent->indent = indent;
	}
	value = value ?: name;
	return arena_printf(arena, "%.*s%s", (int)(value - line), line,
			    judge_rest(hider, parent->name, value));
}

const char *plain_settings(struct hider *hider, const char *text)
{
	struct arena *arena = hider->arena;
	struct parent parent = { .name = "a value" };
	string_list pieces = { 0 };

	while (*text) {
		size_t length = strcspn(text, "\r\n"), gap = strspn(text + length, "\r\n");
		list_push(arena, &pieces,
			  judge_line(hider, arena_copy(arena, text, length), &parent));
		list_push(arena, &pieces, arena_copy(arena, text + length, gap));
		text += length + gap;
	}
	return text_join(arena, &pieces, "");
}
