#include "cli/options.h"

#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

#define HELP_COLUMN 32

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

int option_ignored(UNUSED struct arena *arena, UNUSED const char *value, UNUSED void *field)
{
	return 0;
}

typedef LIST(struct cli_option) option_list;

/* The command's options in one list, with offsets from the start of its struct. */
static option_list all_options(struct arena *arena, const struct command *command)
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
	const option_list options = all_options(call->arena, command);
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
		return fail(EINVAL, "too %s arguments; usage: paddock %s %s",
			    count < command->min_operands ? "few" : "many", command->name,
			    command->usage);
	return 0;
}

void options_print(const struct command *command)
{
	auto_arena struct arena arena = { 0 };
	const option_list options = all_options(&arena, command);

	list_each(option, &options) {
		if (!option->help)
			continue;
		const char *letter =
			option->letter ? arena_printf(&arena, "-%c,", option->letter) : "";
		int width = printf("  %-3s --%s %s", letter, option->name,
				   option->value_name ? option->value_name : "");
		printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
	}
}
