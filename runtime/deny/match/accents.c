#include "deny/match/accents.h"

#include <uninorm.h>
#include <unistr.h>

bool accents_possible(const struct name *name)
{
	for (size_t i = 0; i < name->length; i++)
		if (name->text[i] & 0x80)
			return true;
	return false;
}

struct name accents_compose(const struct name *name, char buffer[static COMPOSED_MAX])
{
	const uint8_t *text = (const uint8_t *)name->text;
	size_t length = COMPOSED_MAX;

	if (name->length > COMPOSED_MAX || !accents_possible(name) || u8_check(text, name->length))
		return *name;
	uint8_t *composed =
		u8_normalize(UNINORM_NFC, text, name->length, (uint8_t *)buffer, &length);
	if (!composed)
		abort(); /* out of memory, as with an arena */
	if (composed == (uint8_t *)buffer)
		return name_of(buffer, length);
	free(composed);
	return *name;
}
