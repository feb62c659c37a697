#include "hooks/review/intent.h"

#include <ctype.h>

#include "base/shell.h"
#include "base/text.h"

#define NEGATIONS "not no never without avoid except dont don doesn shouldn mustn"
/* clang-format off */
/* The rest of the clause is a question, or something for later. */
#define RESERVATIONS "before until unless how why whether should did"
/* An order starts a sentence or follows one of the first, with only the second between. */
#define ORDER_STARTS ". , and then"
#define ORDER_FILLERS \
	"please now also just ok okay yes so go ahead can could would will you let s i d want " \
	"need like to git force"
/* Between a verb and its object, these show that the object is something else. */
#define OBJECT_ENDS ", and then for to in on with about from that me sure out"
/* "A PR description" is no PR. */
#define OBJECT_PARTS "description title body template summary text message"
/* clang-format on */
#define OBJECT_DISTANCE_MAX 7
#define WORD_SIZE 24
#define CLAUSE_LENGTH_MAX 200

static bool span_has_word(const char *text, const char *end, const char *words)
{
	while (text < end) {
		char word[WORD_SIZE] = "";
		size_t length = 0;

		for (; text < end && isalpha((unsigned char)*text); text++, length++)
			if (length < WORD_SIZE - 1)
				word[length] = (char)tolower((unsigned char)*text);
		if (length && text_is_among(word, words))
			return true;
		text += !length;
	}
	return false;
}

bool text_has_word(const char *text, const char *words)
{
	return text && span_has_word(text, text + strlen(text), words);
}

static bool is_of_name(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '-';
}

/* So "example.com" is not in "example.com.example.net", nor "~/a" in "~/a/b". */
static bool stands_alone(const char *request, const char *start, const char *end, bool is_path)
{
	if (start > request && (is_of_name(start[-1]) || strchr(is_path ? "./~" : ".", start[-1])))
		return false;
	if (*end == '.' || (is_path && *end == '/'))
		return !is_of_name(end[1]) && end[1] != '.';
	return !is_of_name(*end);
}

static bool is_negated(const char *request, const char *mention)
{
	const char *start = mention;

	while (start > request && mention - start < CLAUSE_LENGTH_MAX && start[-1] != '\n' &&
	       !(strchr(".;!?", start[-1]) && *start == ' '))
		start--;
	return span_has_word(start, mention, NEGATIONS);
}

enum mention {
	MENTION_NONE,
	MENTION_PLAIN,
	MENTION_NEGATED
};

static enum mention find_mentions(const char *request, const char *name)
{
	bool is_named = false, is_path = strchr(name, '/') || strchr(".~", *name);

	for (const char *at = request; at && *name && (at = strcasestr(at, name)); at++) {
		if (!stands_alone(request, at, at + strlen(name), is_path))
			continue;
		if (is_negated(request, at))
			return MENTION_NEGATED;
		is_named = true;
	}
	return is_named ? MENTION_PLAIN : MENTION_NONE;
}

static bool mentions_any(const char *request, const char *names, enum mention wanted)
{
	auto_arena struct arena arena = { 0 };
	const string_list list = text_split(&arena, names, ",");

	list_each(name, &list)
		if (find_mentions(request, *name) == wanted)
			return true;
	return false;
}

bool request_names(const char *request, const char *name)
{
	return find_mentions(request, name) == MENTION_PLAIN;
}

bool request_names_any(const char *request, const char *names)
{
	return mentions_any(request, names, MENTION_PLAIN);
}

bool request_forbids_any(const char *request, const char *names)
{
	return mentions_any(request, names, MENTION_NEGATED);
}

/* In lower case. The end of a sentence is the word ".", and a lesser stop is ",". */
static string_list words_of(struct arena *arena, const char *text)
{
	string_list words = { 0 };

	while (*text) {
		size_t length = 0;

		while (is_of_name(text[length]))
			length++;
		char *word = arena_copy(arena, text, length);
		for (char *letter = word; *letter; letter++)
			*letter = (char)tolower((unsigned char)*letter);
		if (length)
			list_push(arena, &words, word);
		else if (*text == '\n' || (strchr(".;!?", *text) && !is_of_name(text[1])))
			list_push(arena, &words, ".");
		else if (strchr(",&+", *text))
			list_push(arena, &words, ",");
		text += length ?: 1;
	}
	list_push(arena, &words, ".");
	return words;
}

/* "open a draft PR" and "send this as a PR"; not "create a test showing the issue" or "PR 12". */
static bool has_object(const char *const *verb, const char *objects)
{
	for (const char *const *word = verb + 1; word <= verb + OBJECT_DISTANCE_MAX; word++) {
		if (text_is_among(*word, objects))
			return text_is_among(*word, OBJECT_ENDS) ||
			       (!isdigit((unsigned char)*word[1]) &&
				!text_is_among(word[1], OBJECT_PARTS));
		if (text_equal(*word, ".") ||
		    (text_is_among(*word, OBJECT_ENDS) && !text_equal(word[1], "of")) ||
		    (text_is_among(*word, "a an the") && word > verb + 1 &&
		     !text_is_among(word[-1], "as up")))
			break;
	}
	return false;
}

bool request_orders(const char *request, const char *verbs, const char *objects)
{
	auto_arena struct arena arena = { 0 };
	const string_list words = words_of(&arena, request ?: "");
	bool is_ordered = false, may_start = true;
	bool is_reserved = false; /* to the end of the clause */
	bool is_refused = false;  /* to the end of the sentence */

	list_each(word, &words) {
		if (text_is_among(*word, verbs) && (!objects || has_object(word, objects))) {
			if (is_refused)
				return false;
			is_ordered |= may_start && !is_reserved;
		}
		is_reserved = !text_is_among(*word, ". ,") &&
			      (is_reserved || text_is_among(*word, RESERVATIONS));
		/* In "I'll commit and push", the user does both. */
		is_refused = !text_equal(*word, ".") &&
			     (is_refused || text_is_among(*word, NEGATIONS) ||
			      (text_equal(*word, "i") && text_is_among(word[1], "ll will can")));
		may_start = text_is_among(*word, ORDER_STARTS) ||
			    (may_start && text_is_among(*word, ORDER_FILLERS));
	}
	return is_ordered && !text_has_word(request, "myself");
}
