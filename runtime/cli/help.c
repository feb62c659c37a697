#include "cli/help.h"

#include <stdio.h>

#include "base/paint.h"

#define HELP_COLUMN 32

static void print_commands(struct arena *arena, const struct command *const *commands)
{
	printf("\n%s\n", paint(arena, PAINT_BOLD, "Commands:"));
	for (; *commands; commands++)
		if ((*commands)->summary)
			printf("  %-10s %s\n", (*commands)->name, (*commands)->summary);
}

static void print_options(struct arena *arena, const struct command *command)
{
	const option_list options = options_of(arena, command);

	if (options.count)
		printf("\n%s\n", paint(arena, PAINT_BOLD, "Options:"));
	list_each(option, &options) {
		if (!option->help)
			continue;
		const char *letter =
			option->letter ? arena_printf(arena, "-%c,", option->letter) : "";
		int width =
			printf("  %-3s --%s %s", letter, option->name, option->value_name ?: "");
		printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
	}
}

void help_print(struct arena *arena, const char *title, const struct command *command,
		const struct command *const *commands)
{
	printf("%s - %s\n\n%s %s%s%s\n", title, command->summary ?: "not for use by hand",
	       paint(arena, PAINT_BOLD, "Usage:"), title, *command->usage ? " " : "",
	       command->usage);
	if (command->details)
		printf("\n%s\n", command->details);
	if (commands)
		print_commands(arena, commands);
	print_options(arena, command);
	if (command->example)
		printf("\n%s\n  %s\n", paint(arena, PAINT_BOLD, "Example:"), command->example);
	if (commands)
		printf("\n\"%s COMMAND --help\" describes a command.\n", title);
}
