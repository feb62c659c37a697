/* The program's entry: global options, the choice of command, and the printing of its failure. */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/places.h"
#include "base/text.h"
#include "cli/commands.h"
#include "lifecycle/seal.h"
#include "spec/config.h"

#define GLOBAL(member) offsetof(struct global_options, member)

/* clang-format off */
static const struct cli_option global_options[] = {
	{ "root", 0, "DIR", option_string, GLOBAL(root), "where the state of containers is kept" },
	{ "log", 0, "FILE", option_string, GLOBAL(log), "write the log here, not to stderr" },
	{ "log-format", 0, "text|json", option_string, GLOBAL(log_format), "the log's format" },
	{ "debug", 0, NULL, option_flag, GLOBAL(debug), "log each step" },
	{ "systemd-cgroup", 0, NULL, option_flag, GLOBAL(systemd_cgroup),
	  "have systemd make cgroups; cgroupsPath is SLICE:PREFIX:NAME" },
	{ "cgroup-manager", 0, "cgroupfs|systemd|disabled", option_string, GLOBAL(cgroup_manager),
	  "who makes cgroups, if anyone" },
	{ "rootless", 0, "auto|true|false", option_string, GLOBAL(rootless),
	  "go on without cgroups where they may not be made" },
	{ "version", 'v', NULL, option_flag, GLOBAL(version), "print the version" },
	{ 0 },
};
/* clang-format on */

static const struct command program = {
	.name = "[OPTIONS]",
	.usage = "COMMAND [ARGUMENTS]",
	.groups = { { global_options } },
	.max_operands = OPERANDS_ANY,
	.options_end_at_operand = true,
};

static int print_overview(void)
{
	printf("paddock - an OCI runtime that sandboxes the commands of coding agents\n\n"
	       "Usage: paddock %s %s\n\nCommands:\n",
	       program.name, program.usage);
	for (const struct command *const *command = all_commands; *command; command++)
		printf("  %-10s %s\n", (*command)->name, (*command)->summary);
	printf("\nOptions:\n");
	options_print(&program);
	printf("\nExample:\n  paddock sandbox -- make test\n\n"
	       "\"paddock COMMAND --help\" describes a command.\n");
	return 0;
}

static int print_help(const struct command *command)
{
	printf("paddock %s - %s\n\nUsage: paddock %s %s\n", command->name, command->summary,
	       command->name, command->usage);
	if (command->groups[0].options) {
		printf("\nOptions:\n");
		options_print(command);
	}
	printf("\nExample:\n  %s\n", command->example);
	return 0;
}

static int print_version(void)
{
	printf("paddock version %s\nspec: %s\n", PADDOCK_VERSION, OCI_VERSION);
	return 0;
}

static int find_command(struct arena *arena, const char *name, const struct command **found)
{
	struct suggestion suggestion = { .word = name };

	for (const struct command *const *command = all_commands; *command; command++) {
		if (text_equal((*command)->name, name)) {
			*found = *command;
			return 0;
		}
	}
	for (const struct command *const *command = all_commands; *command; command++)
		suggestion_offer(&suggestion, (*command)->name);
	return fail(EINVAL, "unknown command \"%s\"%s", name, suggestion_text(arena, &suggestion));
}

static int check_choice(struct arena *arena, const char *option, const char *value,
			const char *choices)
{
	const string_list valid = text_split(arena, choices, ", ");

	if (!string_list_has(&valid, value))
		return fail(EINVAL, "invalid %s: %s is not one of %s", option, value, choices);
	return 0;
}

static int apply_global_options(struct arena *arena, struct global_options *global)
{
	TRY(check_choice(arena, "log-format", global->log_format, "text, json"));
	TRY(check_choice(arena, "rootless", global->rootless, "auto, true, false"));
	TRY(check_choice(arena, "cgroup-manager", global->cgroup_manager,
			 "cgroupfs, systemd, disabled"));
	global->systemd_cgroup |= text_equal(global->cgroup_manager, "systemd");
	if (!global->root)
		global->root = place_runtime(arena);
	return log_open(global->log, text_equal(global->log_format, "json"), global->debug);
}

/* A closed stdio number would go to the next file opened, which the container would inherit. */
static int fill_stdio(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return fail_errno("open /dev/null");
	return 0;
}

static int dispatch(struct arena *arena, char *const *words, const struct command **command)
{
	struct global_options global = { .log_format = "text",
					 .rootless = "auto",
					 .cgroup_manager = "cgroupfs" };
	struct invocation outer = { .arena = arena, .options = &global };

	TRY(fill_stdio());
	TRY(seal_check_start());
	bool wants_help = TRY(options_parse(&program, words, &outer)) == OPTIONS_WANT_HELP;
	if (global.version)
		return print_version();
	const char **rest = outer.operands.items;
	if (rest && text_equal(*rest, "help")) {
		wants_help = true;
		rest++;
	}
	if (!rest || !*rest)
		return print_overview();

	TRY(find_command(arena, *rest, command));
	TRY(apply_global_options(arena, &global));
	struct invocation call = {
		.arena = arena,
		.global = &global,
		.options = arena_alloc(arena, (*command)->options_size),
	};
	if (wants_help ||
	    TRY(options_parse(*command, (char *const *)rest + 1, &call)) == OPTIONS_WANT_HELP)
		return print_help(*command);
	return (*command)->run(&call);
}

int main(int argc, char **argv)
{
	static struct arena arena; /* lasts as long as the process */
	const struct command *command = NULL;

	/* A heap for each short-lived thread costs more to map than it saves in locking. */
	mallopt(M_ARENA_MAX, 1);
	int status = argc > 0 ? dispatch(&arena, argv + 1, &command) : fail(EINVAL, "no arguments");
	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = fail_errno("write to standard output");
	if (status >= 0)
		return status;
	log_error("%s", error_message());
	return command && command->failure_status ? command->failure_status : 1;
}
