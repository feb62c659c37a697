#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

static const struct probe_command *const tables[] = {
	file_commands, inject_commands, process_commands, socket_commands, twin_commands, NULL,
};

long probe_value(const struct probe_name *names, const char *text)
{
	char *end;

	for (; names && names->name; names++)
		if (strcmp(names->name, text) == 0)
			return names->value;
	long value = (long)strtoul(text, &end, 0);
	if (end == text || *end) {
		fprintf(stderr, "probe: \"%s\" is no number or known name\n", text);
		exit(2);
	}
	return value;
}

long probe_flags(const struct probe_name *names, char *text)
{
	long flags = 0;

	while (text)
		flags |= probe_value(names, strsep(&text, ","));
	return flags;
}

int probe_copy(int from, int to)
{
	char buffer[4096];
	ssize_t size;

	while ((size = read(from, buffer, sizeof(buffer))) > 0)
		if (write(to, buffer, (size_t)size) != size)
			return -1;
	return (int)size;
}

static int usage(void)
{
	for (const struct probe_command *const *table = tables; *table; table++)
		for (const struct probe_command *command = *table; command->name; command++)
			fprintf(stderr, "probe %s %s\n", command->name, command->usage);
	return 2;
}

static const struct probe_command *find_command(const char *name)
{
	for (const struct probe_command *const *table = tables; *table; table++)
		for (const struct probe_command *command = *table; command->name; command++)
			if (strcmp(command->name, name) == 0)
				return command;
	return NULL;
}

int main(int argc, char **argv)
{
	const struct probe_command *command = argc > 1 ? find_command(argv[1]) : NULL;

	if (!command || argc - 2 < command->arguments)
		return usage();
	setvbuf(stdout, NULL, _IONBF, 0);
	if (command->run(argv + 2) >= 0)
		return 0;
	dprintf(STDOUT_FILENO, "%s\n", strerrorname_np(errno)); /* one write: probes share files */
	return 1;
}
