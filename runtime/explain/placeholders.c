#include "explain/placeholders.h"

#include "base/text.h"
#include "sandbox/host/tool_settings.h"
#include "secrets/placeholder.h"

#define FILES_LISTED_MAX 4

/* How servers and their clients say that a secret was wrong. */
static const char *const refusals[] = {
	" 401",	      "E401",	    " 403",	    "E403",    "nauthorized",
	"uthenticat", "redentials", "nvalid token", "API key", "ENEEDAUTH",
};

void placeholders_hear(struct arena *arena, struct placeholder_use *use,
		       const struct denial *denial)
{
	const char *entry = arena_printf(arena, "%s in %s", denial->source, denial->target);

	if (!string_list_has(&use->files, entry))
		list_push(arena, &use->files, entry);
}

static bool has(struct bytes text, const char *part)
{
	return memmem(text.data, text.size, part, strlen(part));
}

static bool is_bound(const struct sandbox *sandbox, const char *name)
{
	list_each(secret, &sandbox->config.agent.network.secrets)
		if (text_equal(secret->name, name))
			return true;
	return false;
}

void placeholders_find(struct arena *arena, struct placeholder_use *use,
		       const struct sandbox *sandbox, struct bytes text, bool has_failed)
{
	bool was_refused = false;

	for (size_t i = 0; i < ARRAY_SIZE(refusals) && has_failed; i++)
		was_refused |= has(text, refusals[i]);
	struct settings_inquiry settings = { .text = text, .was_refused = was_refused };
	tool_settings_inquire(arena, sandbox, &settings);
	list_each(file, &settings.hidden)
		placeholders_hear(arena, use,
				  &(struct denial){ .target = file->key, .source = file->value });
	list_each(file, &settings.stripped)
		if (!string_list_has(&use->stripped, *file))
			list_push(arena, &use->stripped, *file);
	use->has_settings |= settings.hidden.count > 0;
	list_each(variable, &sandbox->placeholders) {
		const char *value = env_lookup(&sandbox->config.process->env, variable->key);
		if (value && text_equal(value, variable->value) &&
		    !is_bound(sandbox, variable->key) &&
		    !string_list_has(&use->variables, variable->key) &&
		    (was_refused || has(text, variable->key) ||
		     (strlen(value) >= PLACEHOLDER_CHECKED_MIN && has(text, value))))
			list_push(arena, &use->variables, variable->key);
	}
}

static const char *sentence_of_placeholders(struct arena *arena, const struct placeholder_use *use)
{
	string_list places = { 0 };

	list_each(file, &use->files)
		if (places.count < FILES_LISTED_MAX)
			list_push(arena, &places, *file);
	if (use->files.count > places.count)
		list_push(arena, &places,
			  arena_printf(arena, "others in %zu more files",
				       use->files.count - FILES_LISTED_MAX));
	if (use->variables.count)
		list_push(arena, &places,
			  arena_printf(arena, "%s in the environment",
				       placeholder_list_names(arena, &use->variables)));
	if (!places.count)
		return NULL;
	return text_printable(
		arena,
		arena_printf(
			arena,
			"the command got placeholders for %s; to use a real one: --secret NAME=HOST%s",
			text_join(arena, &places, ", and for "),
			use->has_settings ? ", or --read FILE" : ""));
}

const char *placeholders_sentence(struct arena *arena, const struct placeholder_use *use)
{
	const char *first = sentence_of_placeholders(arena, use);

	if (!use->stripped.count)
		return first;
	return arena_printf(
		arena, "%s%sthe command got %s without secrets; for the original: --read FILE",
		first ?: "", first ? "; " : "", text_join(arena, &use->stripped, " and "));
}
