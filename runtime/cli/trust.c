/* paddock trust: approve the content of a workspace's policy files. */
#include <stdio.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/commands.h"
#include "sandbox/host.h"
#include "sandbox/layers.h"
#include "sandbox/permissions.h"
#include "sandbox/trust.h"

struct trust_options {
	const char *workspace;
	bool revoke, list;
};

/* clang-format off */
static const struct cli_option trust_options[] = {
	{ "workspace", 'w', "DIR", option_string, offsetof(struct trust_options, workspace),
	  "the workspace (default: the current directory)" },
	{ "revoke", 0, NULL, option_flag, offsetof(struct trust_options, revoke),
	  "take back the workspace's approvals" },
	{ "list", 0, NULL, option_flag, offsetof(struct trust_options, list),
	  "print every approved file" },
	{ 0 },
};
/* clang-format on */

static int list_approved(struct arena *arena)
{
	string_list paths = { 0 };

	TRY(trust_list(arena, &paths));
	list_each(path, &paths)
		puts(text_printable(arena, *path));
	return 0;
}

static int revoke_approvals(struct arena *arena, const char *workspace)
{
	string_list paths = { 0 };

	TRY(trust_list(arena, &paths));
	list_each(path, &paths) {
		if (!text_equal(path_parent(arena, path_parent(arena, *path)), workspace))
			continue;
		TRY(trust_set(arena, *path, NULL));
		printf("revoked %s\n", text_printable(arena, *path));
	}
	return 0;
}

static int approve(struct arena *arena, const char *workspace)
{
	workspace_policy_list files = { 0 };
	string_list rule_files = { 0 };

	TRY(layers_read_workspace(arena, workspace, &files));
	TRY(permissions_trust(arena, workspace, &rule_files));
	list_each(path, &rule_files)
		printf("trusted %s, whose allowlist now applies\n", text_printable(arena, *path));
	if (!files.count && !rule_files.count)
		return fail(ENOENT, "%s has no .paddock/sandbox.json and no .cursor/sandbox.json",
			    workspace);
	list_each(file, &files) {
		TRY(trust_set(arena, file->path, file->text.data));
		printf("trusted %s, which %s%s\n", text_printable(arena, file->path),
		       file->wishes ? "allows " : "only narrows the sandbox",
		       file->wishes ? text_printable(arena, file->wishes) : "");
	}
	return 0;
}

static int run_trust(const struct invocation *call)
{
	const struct trust_options *options = call->options;
	const char *asked = call->operands.count ? call->operands.items[0] : options->workspace;
	const char *workspace;

	if (options->list)
		return list_approved(call->arena);
	TRY(sandbox_find_workspace(call->arena, asked, &workspace));
	return options->revoke ? revoke_approvals(call->arena, workspace)
			       : approve(call->arena, workspace);
}

const struct command trust_command = {
	.name = "trust",
	.usage = "[OPTIONS] [DIR]",
	.summary = "approve a workspace's policy files as they now are",
	.example = "paddock trust",
	.groups = { { trust_options } },
	.options_size = sizeof(struct trust_options),
	.max_operands = 1,
	.run = run_trust,
};
