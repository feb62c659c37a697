#include "spec/value.h"

#include <limits.h>

#include "base/error.h"
#include "base/text.h"

const char *pair_lookup(const pair_list *pairs, const char *key)
{
	list_each(pair, pairs)
		if (text_equal(pair->key, key))
			return pair->value;
	return NULL;
}

int limit_check(const char *things, size_t count, size_t limit)
{
	if (count > limit)
		return fail(E2BIG, "%zu %s are more than the limit of %zu", count, things, limit);
	return 0;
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
		if (last >= word_count * LONG_BIT)
			return fail(ERANGE, "\"%.200s\" goes past %zu", text,
				    word_count * LONG_BIT - 1);
		for (unsigned long word = first / LONG_BIT; word <= last / LONG_BIT; word++) {
			unsigned long bits = ULONG_MAX;
			if (word == first / LONG_BIT)
				bits &= ULONG_MAX << first % LONG_BIT;
			if (word == last / LONG_BIT)
				bits &= ULONG_MAX >> (LONG_BIT - 1 - last % LONG_BIT);
			words[word] |= bits;
		}
	}
	return 0;
}
