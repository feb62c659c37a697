/*
 * The static program that tests run inside containers, to do what a shell cannot. A command that
 * the kernel refuses prints the errno's name, such as EACCES, and exits 1. Bad usage exits 2.
 */
#pragma once

#include <stddef.h>

struct probe_command {
	const char *name;
	const char *usage;
	int arguments;		 /* at least this many */
	int (*run)(char **argv); /* from the first argument; negative means that errno is set */
};

/* Each table ends with an empty row. */
extern const struct probe_command file_commands[], inject_commands[], process_commands[],
	socket_commands[], twin_commands[];

struct probe_name {
	const char *name;
	long value;
};

/* A name from the table, or a number in any base. Anything else is bad usage. */
long probe_value(const struct probe_name *names, const char *text);

/* Several of those, separated by commas, as a set of bits. */
long probe_flags(const struct probe_name *names, char *text);

/* Copies until the end of the input. */
int probe_copy(int from, int to);
