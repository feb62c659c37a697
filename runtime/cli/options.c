#include "cli/options.h"

#include <limits.h>

#include "base/error.h"
#include "base/text.h"

int choice_check(struct arena *arena, const char *word, const char *choices)
{
	const string_list valid = text_split(arena, choices, "|");
	struct suggestion suggestion = { .word = word };

	if (string_list_has(&valid, word))
		return 0;
	list_each(choice, &valid)
		suggestion_offer(&suggestion, *choice);
	return fail(EINVAL, "\"%s\" is not one of %s%s", word, text_join(arena, &valid, ", "),
		    suggestion_text(arena, &suggestion));
}

int option_flag(UNUSED struct arena *arena, const char *value, void *field)
{
	if (value && !text_equal(value, "true") && !text_equal(value, "false"))
		return fail(EINVAL, "\"%s\" is neither true nor false", value);
	*(bool *)field = !value || text_equal(value, "true");
	return 0;
}

int option_string(UNUSED struct arena *arena, const char *value, void *field)
{
	*(const char **)field = value;
	return 0;
}

int option_strings(struct arena *arena, const char *value, void *field)
{
	list_push(arena, (string_list *)field, value);
	return 0;
}

int option_unsigned(UNUSED struct arena *arena, const char *value, void *field)
{
	uint64_t number;

	if (!text_to_u64(value, INT_MAX, &number))
		return fail(EINVAL, "\"%s\" is not a whole number from 0 to %d", value, INT_MAX);
	*(unsigned *)field = (unsigned)number;
	return 0;
}

int option_format(struct arena *arena, const char *value, void *field)
{
	if (choice_check(arena, value, "table|json") < 0)
		return fail_within(-EINVAL, "invalid format option"); /* runc's words */
	*(bool *)field = text_equal(value, "json");
	return 0;
}

int option_ignored(UNUSED struct arena *arena, UNUSED const char *value, UNUSED void *field)
{
	return 0;
}

option_list options_of(struct arena *arena, const struct command *command)
{
	option_list all = { 0 };

	for (size_t i = 0; i < OPTION_GROUPS_MAX; i++) {
		const struct option_group *group = &command->groups[i];
		for (const struct cli_option *own = group->options; own && own->name; own++) {
			struct cli_option *option = list_add(arena, &all);
			*option = *own;
			option->offset += group->offset;
		}
	}
	return all;
}

static const struct cli_option *find_option(const option_list *options, const char *name)
{
	list_each(option, options)
		if (text_equal(option->name, name) ||
		    (*name && *name == option->letter && !name[1]))
			return option;
	return NULL;
}

static int unknown_option(struct arena *arena, const option_list *options, const char *word)
{
	struct suggestion suggestion = { .word = word };

	suggestion_offer(&suggestion, "--help");
	list_each(option, options)
		suggestion_offer(&suggestion, arena_printf(arena, "--%s", option->name));
	return fail(EINVAL, "unknown option %s%s", word, suggestion_text(arena, &suggestion));
}

/* Reads the option at `words`, and returns how many words it took. As in runc, one dash will do. */
static int read_option(const option_list *options, char *const *words, struct invocation *call)
{
	const char *word = arena_copy(call->arena, words[0], strcspn(words[0], "="));
	const char *value = words[0][strlen(word)] ? words[0] + strlen(word) + 1 : NULL;
	const struct cli_option *option = find_option(options, word + (word[1] == '-' ? 2 : 1));

	if (!option)
		return unknown_option(call->arena, options, word);
	bool takes_next = option->value_name && !value;
	if (takes_next && !words[1])
		return fail(EINVAL, "%s needs a value (%s)", word, option->value_name);
	int r = option->read(call->arena, takes_next ? words[1] : value,
			     (char *)call->options + option->offset);
	return r < 0 ? fail_within(r, "%s", word) : 1 + takes_next;
}

int options_parse(const struct command *command, char *const *words, struct invocation *call)
{
	const option_list options = options_of(call->arena, command);
	bool options_ended = false;

	while (*words) {
		const char *word = *words;
		if (options_ended || word[0] != '-' || !word[1]) {
			list_push(call->arena, &call->operands, *words++);
			options_ended |= command->options_end_at_operand;
		} else if (text_equal(word, "--")) {
			options_ended = true;
			words++;
		} else if (text_equal(word, "--help") || text_equal(word, "-h")) {
			return OPTIONS_WANT_HELP;
		} else {
			words += TRY(read_option(&options, words, call));
		}
	}
	size_t count = call->operands.count;
	if (count < command->min_operands || count > command->max_operands)
		return fail(EINVAL, "too %s arguments; usage: %s %s",
			    count < command->min_operands ? "few" : "many", call->title,
			    command->usage);
	return 0;
}
