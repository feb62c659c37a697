/* Command lines as tables. One table drives parsing, --help and suggestions. */
#pragma once

#include "base/arena.h"

/* Stores `value`, which is NULL for a bare flag, in `field`. The parser names the option. */
typedef int option_reader(struct arena *arena, const char *value, void *field);

struct cli_option {
	const char *name; /* "bundle"; a zeroed entry ends the table */
	char letter;
	const char *value_name; /* NULL for a flag, which also takes "=true" and "=false" */
	option_reader *read;
	size_t offset;
	const char *help; /* NULL hides the option */
};

option_reader option_flag;     /* bool */
option_reader option_string;   /* const char * */
option_reader option_strings;  /* string_list, one item for each use */
option_reader option_unsigned; /* unsigned */
option_reader option_format;   /* bool: whether it is "json" rather than "table" */
option_reader option_ignored;  /* accepted as runc accepts it, with no effect */

/* A table, and where in the command's own struct its offsets start. */
struct option_group {
	const struct cli_option *options;
	size_t offset;
};

#define OPTION_GROUPS_MAX 3
#define OPERANDS_ANY SIZE_MAX

struct global_options {
	const char *root; /* never NULL */
	const char *log, *log_format, *rootless, *cgroup_manager;
	bool debug, systemd_cgroup, version;
};

struct invocation {
	struct arena *arena;
	const struct global_options *global;
	const char *title; /* "paddock list" */
	void *options;	   /* the command's own struct, zeroed before parsing */
	string_list operands;
};

struct command {
	const char *name;
	const char *usage;   /* what follows the name */
	const char *summary; /* NULL hides the command */
	const char *details; /* a paragraph, or NULL */
	const char *example;
	struct option_group groups[OPTION_GROUPS_MAX];
	size_t options_size;
	size_t min_operands, max_operands;
	bool options_end_at_operand; /* what follows is another program's command line */
	int failure_status;	     /* 0 is the program's, or else 1 */
	/* Returns the exit status, or a failure for program_run() to print. */
	int (*run)(const struct invocation *call);
};

#define OPTIONS_WANT_HELP 1

/* Fills `call->options` and `call->operands` from `words`, which end with NULL. */
int options_parse(const struct command *command, char *const *words, struct invocation *call);

typedef LIST(struct cli_option) option_list;

/* The command's options in one list, with offsets from the start of its struct. */
option_list options_of(struct arena *arena, const struct command *command);

/* Fails, with a suggestion, unless `word` is one of `choices`, which bars separate. */
int choice_check(struct arena *arena, const char *word, const char *choices);
