/* paddock spec: write a config.json to start from. */
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "cli/commands.h"
#include "spec/config.h"

struct spec_options {
	const char *bundle;
	bool rootless;
};

/* clang-format off */
static const struct cli_option spec_options[] = {
	{ "bundle", 'b', "DIR", option_string, offsetof(struct spec_options, bundle),
	  "the bundle's directory (default: the current one)" },
	{ "rootless", 0, NULL, option_flag, offsetof(struct spec_options, rootless),
	  "for a container that an ordinary user runs" },
	{ 0 },
};
/* clang-format on */

/* Never replaces a config, and never leaves part of one. */
static int write_new_file(const char *path, struct bytes text)
{
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0 && errno == EEXIST)
		return fail(EEXIST, "File %s exists. Remove it first", path);
	if (fd < 0)
		return fail_errno("create %s", path);
	if (fd_write_all(fd, text.data, text.size) == 0 && close(fd_take(&fd)) == 0)
		return 0;
	int result = fail_errno("write %s", path);
	unlink(path);
	return result;
}

static int run_spec(const struct invocation *call)
{
	const struct spec_options *options = call->options;
	const char *path = "config.json";
	struct config config;

	if (options->bundle && *options->bundle)
		path = path_from(call->arena, options->bundle, path);
	config_example(call->arena, options->rootless, &config);
	return write_new_file(path, config_format(call->arena, &config));
}

const struct command spec_command = {
	.name = "spec",
	.usage = "[OPTIONS]",
	.summary = "write a config.json to start from",
	.example = "paddock spec --rootless --bundle mybundle",
	.groups = { { spec_options } },
	.options_size = sizeof(struct spec_options),
	.run = run_spec,
};
