/*
 * Any text as a variable, as a secret's file, as what --secret names, and as a list of trusted
 * certificates. A variable keeps its length, and a placeholder is never its secret.
 */
#include <ctype.h>

#include "egress/inspect/keystore.h"
#include "egress/inspect/libraries.h"
#include "egress/trust.h"
#include "fuzz.h"
#include "secrets/environment.h"
#include "secrets/placeholder.h"
#include "secrets/services.h"
#include "secrets/sources.h"

static void check_variable(struct arena *arena, const char *workspace, char *entry)
{
	string_list env = { 0 };
	pair_list placeholders = { 0 };
	struct placeholder_key key;

	assert(environment_filter(arena, workspace, (char *[]){ entry, NULL }, &env,
				  &placeholders) == 0);
	if (placeholders.count)
		assert(strlen(env.items[0]) == strlen(entry) && !text_equal(env.items[0], entry));
	assert(placeholder_key_load(arena, workspace, &key) == 0);
	const char *placeholder = placeholder_of(arena, &key, entry);
	assert(strlen(placeholder) == strlen(entry) &&
	       (!*entry || !text_equal(placeholder, entry)));
}

static void check_sources(struct arena *arena, struct bytes text)
{
	struct policy policy = { 0 };
	const char *value;

	list_push(arena, &policy.secrets, { .name = text.data, .source = "fuzz" });
	services_imply(arena, &policy);
	if (source_take_line(text, &value) < 0)
		return;
	assert(strlen(value) >= SECRET_BYTES_MIN);
	for (; *value; value++)
		assert(!iscntrl((uint8_t)*value));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const struct bytes text = input_of(&arena, data, size);

	assert(openssl.SHA1 || libraries_load() == 0);
	assert(trust_is_keystore(keystore_extend(&arena, text, bytes_of(&arena, "authority"))));
	check_variable(&arena, in_home(&arena, "app"), text.data);
	check_sources(&arena, text);
	return 0;
}
