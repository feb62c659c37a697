#include "explain/error_line.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <strings.h>

#include "base/text.h"

#define MENTIONS_MAX 24
#define PHRASE_WORDS_MAX 8

/* clang-format off */
static const struct {
	const char *text;
	int error;
} phrases[] = {
	{ "read-only file", EROFS }, { "EROFS", EROFS },
	{ "permission denied", EACCES }, { "EACCES", EACCES }, { "AccessDenied", EACCES },
	{ "operation not permitted", EACCES },
	{ "resource busy", EBUSY },
	{ "no such file", ENOENT }, { "ENOENT", ENOENT }, { "directory nonexistent", ENOENT },
	{ "not found", ENOENT }, { "cannot find", ENOENT }, { "does not exist", ENOENT },
};

static const char *const writing_words[] = {
	"creat", "writ", "touch", "mkdir", "chmod", "changing", "truncat", "output", NULL,
};

static const char *const replacing_words[] = {
	"remove", "removing", "unlink", "rename", "rmdir", "delet", "cannot move", NULL,
};

static const char *const directory_words[] = { "mkdir", "makedirs", "directory", " dir ", NULL };
static const char *const file_words[] = { "touch", "open", "regular file", "sh: ", NULL };

/* What comes straight before a file's name. */
static const char *const leading_words[] = {
	"create ", "open ", "file ", "write ", "mkdir ", "directory ", NULL,
};

static const char *const labels[] = { "error", "fatal", "warning", "exception", NULL };

static const char *const quotes[][2] = {
	{ "'", "'" }, { "\"", "\"" }, { "`", "'`" }, { "\u2018", "\u2019" }, { "\u201c", "\u201d" },
	{ "\u201e", "\u201c" }, { "\u00ab", "\u00bb" },
};
/* clang-format on */

struct error_line_parser {
	struct arena *arena;
	struct error_line *error_line;
	string_list doubtful; /* to be tried as new files, once no existing one has fitted */
};

static bool has_any(const char *text, const char *const *words)
{
	for (; *words; words++)
		if (strcasestr(text, *words))
			return true;
	return false;
}

static const int translated_errors[] = { EROFS, EACCES, EBUSY, ENOENT };

static const char *translation_of(size_t index)
{
	static struct arena lasting;
	static const char *texts[ARRAY_SIZE(translated_errors)];

	if (!texts[0]) {
		locale_t users = newlocale(LC_MESSAGES_MASK | LC_CTYPE_MASK, "", NULL);
		for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
			texts[i] = arena_strdup(&lasting,
						users ? strerror_l(translated_errors[i], users)
						      : strerror(translated_errors[i]));
		if (users)
			freelocale(users);
	}
	return texts[index];
}

static const char *find_translated(const char *line, int *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(translated_errors); i++) {
		const char *found = strstr(line, translation_of(i));
		*error = translated_errors[i];
		if (found)
			return found;
	}
	return NULL;
}

/* Letters lose their case. What happens to other bytes can only add matches. */
static char *folded(struct arena *arena, const char *text, size_t size)
{
	char *copy = arena_alloc(arena, size + 1);

	for (size_t i = 0; i < size; i++)
		copy[i] = (char)(text[i] | ' ');
	return copy;
}

static bool has_folded(struct arena *arena, const char *text, const char *part)
{
	return strstr(text, folded(arena, part, strlen(part)));
}

bool error_line_may_refuse(struct bytes output)
{
	auto_arena struct arena arena = { 0 };
	const char *text = folded(&arena, output.data, output.size);

	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if (phrases[i].error != ENOENT && has_folded(&arena, text, phrases[i].text))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(translated_errors) && output.size; i++)
		if (translated_errors[i] != ENOENT && has_folded(&arena, text, translation_of(i)))
			return true;
	return false;
}

static const char *find_phrase(const char *line, int *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++) {
		const char *found = strcasestr(line, phrases[i].text);
		*error = phrases[i].error;
		if (found)
			return found;
	}
	return find_translated(line, error);
}

static void push(struct error_line_parser *self, const char *text, bool is_surely_path)
{
	if (*text && self->error_line->mentions.count < MENTIONS_MAX)
		list_push(self->arena, &self->error_line->mentions, { text, is_surely_path });
}

static void mention(struct error_line_parser *self, const char *text, bool may_be_new)
{
	text = text_after(text, "unix://") ?: text_after(text, "file://") ?: text;
	if (strstr(text, "://"))
		return;
	const char *slash = strchr(text, '/');
	bool is_surely_path = slash && !memchr(text, ' ', (size_t)(slash - text));
	push(self, text, is_surely_path);
	if (may_be_new && !is_surely_path)
		list_push(self->arena, &self->doubtful, text);
}

/* Where the quotation that opens at `at` ends, with `*start` inside it; or NULL. */
static const char *quotation_end(const char *at, const char **start)
{
	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
		*start = text_after(at, quotes[i][0]);
		if (*start)
			return *at == '`' ? strpbrk(*start, quotes[i][1])
					  : strstr(*start, quotes[i][1]);
	}
	return NULL;
}

/* Of a source and a destination, the second is the one that is written, so the last is first. */
static void mention_quoted(struct error_line_parser *self, const char *text)
{
	string_list found = { 0 };

	for (const char *at = text, *start; *at && found.count < MENTIONS_MAX; at++) {
		bool is_apostrophe = at > text && isalnum((unsigned char)at[-1]);
		const char *end = is_apostrophe ? NULL : quotation_end(at, &start);
		if (!end)
			continue;
		list_push(self->arena, &found,
			  arena_copy(self->arena, start, (size_t)(end - start)));
		at = end;
	}
	for (size_t i = found.count; i > 0; i--)
		mention(self, found.items[i - 1], true);
}

static char *trimmed(struct arena *arena, const char *text, size_t length)
{
	while (length && strchr(" :,(-.", text[length - 1]))
		length--;
	return arena_copy(arena, text, length);
}

/* "cannot create my notes": the name is some tail of the clause. */
static void mention_tails(struct error_line_parser *self, const char *clause)
{
	const char *last = strrchr(clause, ' ');
	unsigned words = 0;

	if (!last) {
		mention(self, clause, !isdigit((unsigned char)*clause) && !has_any(clause, labels));
		return;
	}
	const char *first = last;
	while (first > clause && words < PHRASE_WORDS_MAX)
		words += *--first == ' ';
	for (const char *tail = first; tail <= last; tail = strchr(tail + 1, ' ') ?: last + 1)
		if (tail != last)
			mention(self, tail + (*tail == ' '), false);
	const char *lead = arena_copy(self->arena, clause, (size_t)(last + 1 - clause));
	mention(self, last + 1, strchr(last, '.') || has_any(lead, leading_words));
}

/* "tar: NAME: Cannot open": the clauses from the last. The first of several names the program. */
static void mention_clauses(struct error_line_parser *self, char *before)
{
	bool is_nearest = true;

	for (size_t i = strlen(before); i > 1; i--) {
		if (before[i - 2] != ':' || before[i - 1] != ' ')
			continue;
		mention_tails(self, before + i);
		before[i - 2] = '\0';
		is_nearest = false;
	}
	if (is_nearest && strchr(before, ' '))
		mention_tails(self, before);
	else if (is_nearest)
		mention(self, before, false);
}

/* "permission denied: NAME", "Permission denied @ open - NAME (EACCES)", "... at unix://NAME" */
static void mention_words(struct error_line_parser *self, const char *after)
{
	const string_list words = text_split(self->arena, after, " \t");

	for (size_t i = 1; i < words.count && i < MENTIONS_MAX; i++) {
		const char *word = words.items[i], *lead = words.items[i - 1];
		bool is_introduced = text_equal(lead, "-") || lead[strlen(lead) - 1] == ':';
		if (is_introduced || *word == '/' || text_after(word, "unix://"))
			mention(self, trimmed(self->arena, word, strlen(word)), false);
	}
}

bool error_line_parse(struct arena *arena, const char *line, struct error_line *error_line)
{
	struct error_line_parser self = { .arena = arena, .error_line = error_line };

	*error_line = (struct error_line){ 0 };
	const char *phrase = find_phrase(line, &error_line->error);
	if (!phrase)
		return false;
	error_line->replaces = has_any(line, replacing_words);
	error_line->writes = error_line->replaces || has_any(line, writing_words);
	error_line->names_directory = has_any(line, directory_words);
	error_line->names_file = has_any(line, file_words);

	char *before = trimmed(arena, line, (size_t)(phrase - line));
	mention_quoted(&self, phrase);
	mention_quoted(&self, before);
	if (!error_line->mentions.count) {
		mention_words(&self, phrase);
		mention_clauses(&self, before);
	}
	list_each(text, &self.doubtful)
		push(&self, *text, true);
	return true;
}
