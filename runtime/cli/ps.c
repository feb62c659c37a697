/* paddock ps: list the processes of a container. */
#include <spawn.h>
#include <stdio.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "lifecycle/store.h"
#include "spec/json.h"

#define LISTING_MAX ((size_t)1 << 30)

struct ps_options {
	bool json;
};

/* clang-format off */
static const struct cli_option ps_options[] = {
	{ "format", 'f', "table|json", option_format, offsetof(struct ps_options, json),
	  "the host's ps(1), or an array of pids" },
	{ "json", 0, NULL, option_flag, offsetof(struct ps_options, json), "print JSON" },
	{ 0 },
};
/* clang-format on */

static int capture(struct arena *arena, const string_list *arguments, struct bytes *listing)
{
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno("create a pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	int error = posix_spawnp(&pid, "ps", &actions, NULL, (char **)arguments->items, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	auto_close int output_fd = ends[0];
	if (error)
		return fail_code(error, "run ps");
	TRY(file_read_fd(arena, output_fd, "the output of ps", LISTING_MAX, listing));
	int status = TRY(process_reap(pid));
	return status ? fail(EINVAL, "ps ended with status %d", status) : 0;
}

static int find_pid_column(struct arena *arena, const char *heading)
{
	string_list titles = text_split(arena, heading, " \t");

	list_each(title, &titles)
		if (text_equal(*title, "PID"))
			return (int)(title - titles.items);
	return fail(EINVAL, "the output of ps has no PID column");
}

/* `words` are the options for ps(1), and end with NULL. */
static int print_table(struct arena *arena, const char *const *words, const pid_list *pids)
{
	string_list arguments = { 0 };
	struct bytes listing = { 0 };

	list_push(arena, &arguments, "ps");
	for (words += *words && text_equal(*words, "--"); *words; words++)
		list_push(arena, &arguments, *words);
	if (arguments.count == 1)
		list_push(arena, &arguments, "-ef");
	TRY(capture(arena, &arguments, &listing));

	string_list lines = text_split(arena, listing.data, "\n");
	size_t column = (size_t)TRY(find_pid_column(arena, lines.count ? lines.items[0] : ""));
	list_each(line, &lines) {
		string_list cells = text_split(arena, *line, " \t");
		uint64_t pid = 0;
		if (line == lines.items ||
		    (column < cells.count && text_to_u64(cells.items[column], INT32_MAX, &pid) &&
		     pid_list_has(pids, (pid_t)pid)))
			puts(text_printable(arena, *line));
	}
	return 0;
}

static int run_ps(const struct invocation *call)
{
	auto_container struct container container = CONTAINER_NONE;
	const struct ps_options *options = call->options;
	pid_list pids = { 0 };

	TRY(store_open(call->arena, call->global->root, call->operands.items[0], &container));
	TRY(cgroup_list(container.cgroup, &pids));
	if (!options->json)
		return print_table(call->arena, call->operands.items + 1, &pids);
	struct json *array = json_add_array(call->arena, NULL, NULL);
	list_each(pid, &pids)
		json_add_int(call->arena, array, NULL, *pid);
	json_print(array, JSON_ONE_LINE);
	return 0;
}

const struct command ps_command = {
	.name = "ps",
	.usage = "[OPTIONS] ID [PS OPTIONS]",
	.summary = "list the processes of a container",
	.example = "paddock ps web -e -o pid,rss,args",
	.groups = { { ps_options } },
	.options_size = sizeof(struct ps_options),
	.min_operands = 1,
	.max_operands = OPERANDS_ANY,
	.options_end_at_operand = true,
	.run = run_ps,
};
