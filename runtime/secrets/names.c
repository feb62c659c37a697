#include "secrets/names.h"

#include <ctype.h>

#include "base/text.h"
#include "secrets/secret.h"

/* clang-format off */
static const char *const public_prefixes[] = {
	"VITE_", "NEXT_PUBLIC_", "NUXT_PUBLIC_", "EXPO_PUBLIC_", "PLASMO_PUBLIC_", "PUBLIC_",
	"REACT_APP_", "VUE_APP_", "NG_APP_", "GATSBY_", "STORYBOOK_", "REDWOOD_ENV_",
};

/* The last word of a name says what the value is. A plural counts too. */
#define PLAIN_WORDS \
	/* places */ \
	"host hostname port domain origin region zone bucket queue database db schema table index " \
	"namespace cluster path dir directory folder file filename root prefix pythonpath " \
	/* people and things */ \
	"name alias user username email from sender title description app module project package " \
	"image tag branch version flavor variant sdk model audience issuer scope " \
	/* choices */ \
	"env environment stage profile mode level format type driver adapter dialect engine backend " \
	"provider connection channel mailer store disk strategy algorithm encoding charset " \
	"collation locale lang language currency timezone tz theme style platform arch target " \
	/* amounts */ \
	"timeout interval delay ttl lifetime expiry expiration in age ms second minute hour day " \
	"size length limit max min count rate round retries attempt worker thread concurrency"

#define PLAIN_ENDINGS "version_code build_number max_tokens max_output_tokens"

/* These are secret as the last word, and say nothing elsewhere. */
#define SECRET_WORDS "pin otp salt seed pepper mnemonic sig signature code hash"
/* clang-format on */

/* In small letters, with "_" between its words: "appVersionCode" gives "app_version_code". */
static const char *spell_plainly(struct arena *arena, const char *name)
{
	char *plain = arena_alloc(arena, 2 * strlen(name) + 1), *end = plain;

	for (const char *at = name; *at; at++) {
		if (at > name && isupper((uint8_t)*at) && islower((uint8_t)at[-1]))
			*end++ = '_';
		*end++ = isalnum((uint8_t)*at) ? (char)tolower((uint8_t)*at) : '_';
	}
	return plain;
}

static bool ends_plainly(struct arena *arena, const char *words, const char *last)
{
	size_t length = strlen(last);

	for (const char *at = words; at && at < last; at = strchr(at + 1, '_'))
		if (text_is_among(at + (*at == '_'), PLAIN_ENDINGS))
			return true;
	return text_is_among(last, PLAIN_WORDS) ||
	       (length > 1 && last[length - 1] == 's' &&
		text_is_among(arena_copy(arena, last, length - 1), PLAIN_WORDS));
}

enum name_kind name_kind_of(const char *name)
{
	auto_arena struct arena arena = { 0 };
	const char *words = spell_plainly(&arena, name), *gap = strrchr(words, '_');
	const char *last = gap ? gap + 1 : words;

	for (size_t i = 0; i < ARRAY_SIZE(public_prefixes); i++)
		if (text_after(name, public_prefixes[i]))
			return NAME_PUBLIC;
	/* Whoever knows a webhook's path can call it. */
	if (!strstr(words, "webhook") && ends_plainly(&arena, words, last))
		return NAME_PLAIN;
	if (!secret_names_setting(name, strlen(name)) && !text_is_among(last, SECRET_WORDS))
		return NAME_UNKNOWN;
	/* TOKEN_URL is where to get one. */
	return text_is_among(last, "url uri endpoint") && !strstr(words, "webhook") ? NAME_UNKNOWN
										    : NAME_SECRET;
}

enum name_kind name_kind_of_parameter(const char *name, size_t length)
{
	auto_arena struct arena arena = { 0 };

	return name_kind_of(arena_copy(&arena, name, length));
}
