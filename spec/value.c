#include "spec/value.h"

#include <limits.h>

#include "base/error.h"
#include "base/text.h"

#define WORD_BITS (sizeof(unsigned long) * CHAR_BIT)

const char *pair_lookup(const pair_list *pairs, const char *key)
{
	list_each(pair, pairs)
		if (text_equal(pair->key, key))
			return pair->value;
	return NULL;
}

/* Takes a number and the spaces around it. One that overflows becomes ULONG_MAX. */
static bool take_number(const char **cursor, unsigned long *number)
{
	const char *start = *cursor + strspn(*cursor, " ");
	char *end;

	if (*start < '0' || *start > '9')
		return false;
	*number = strtoul(start, &end, 10);
	*cursor = end + strspn(end, " ");
	return true;
}

static bool take_range(const char **cursor, unsigned long *first, unsigned long *last)
{
	if (!take_number(cursor, first))
		return false;
	*last = *first;
	if (**cursor == '-') {
		++*cursor;
		if (!take_number(cursor, last))
			return false;
	}
	return *first <= *last && (**cursor == ',' || **cursor == '\0');
}

int number_set_parse(const char *text, unsigned long *words, size_t word_count)
{
	const char *cursor = text;

	memset(words, 0, word_count * sizeof(*words));
	while (*(cursor += strspn(cursor, ", "))) {
		unsigned long first, last;
		if (!take_range(&cursor, &first, &last))
			return fail(EINVAL, "\"%.200s\" is not a list such as 0-3,7", text);
		if (last >= word_count * WORD_BITS)
			return fail(ERANGE, "\"%.200s\" goes past %zu", text,
				    word_count * WORD_BITS - 1);
		for (unsigned long word = first / WORD_BITS; word <= last / WORD_BITS; word++) {
			unsigned long bits = ULONG_MAX;
			if (word == first / WORD_BITS)
				bits &= ULONG_MAX << first % WORD_BITS;
			if (word == last / WORD_BITS)
				bits &= ULONG_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
			words[word] |= bits;
		}
	}
	return 0;
}
