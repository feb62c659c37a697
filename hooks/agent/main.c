/* paddock-hook: the choice of what to do, and the printing of a failure. */
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "hooks/agent/hook.h"
#include "hooks/agent/install.h"
#include "hooks/agent/mcp.h"
#include "hooks/agent/records.h"
#include "hooks/agent/rewrite.h"

/* To every harness, this status means that the command must not run. */
#define STATUS_FAILED 2

static const char help[] =
	"paddock-hook - run a coding agent's shell commands in a paddock sandbox\n\n"
	"Usage:\n"
	"  paddock-hook install HARNESS [FILE]    add the hook to the user's settings, or to FILE\n"
	"  paddock-hook uninstall HARNESS [FILE]  take it out again\n"
	"  paddock-hook HARNESS                   answer one event; the harness calls this\n"
	"  paddock-hook approve CODE              let a command run once, where the harness cannot ask\n"
	"  paddock-hook mcp [WORKSPACE]           serve the sandboxed shell over MCP, on stdio\n\n"
	"HARNESS is claude, codex or cursor.\n\n"
	"Example:\n  paddock-hook install claude\n";

static int run_installer(struct arena *arena, char **words)
{
	const struct harness *harness = harness_find(words[1]);

	if (!harness)
		return fail(EINVAL, "\"%s\" is not one of claude, codex and cursor", words[1]);
	return (text_equal(words[0], "install") ? hook_install : hook_uninstall)(arena, harness,
										 words[2]);
}

static int run_approve(struct arena *arena, char **words)
{
	bool is_approved = TRY(approval_give(arena, words[1]));

	puts(is_approved ? "Approved. Tell the agent to try again." : "Not approved.");
	return !is_approved;
}

static int run_mcp(struct arena *arena, char **words)
{
	auto_free char *workspace = realpath(words[1] ?: ".", NULL);

	return workspace ? mcp_serve(arena, workspace) : fail_errno("open %s", words[1] ?: ".");
}

static int run_directory(struct arena *arena, char **words)
{
	return puts(rewrite_take_directory(arena, words[1])) < 0;
}

static int run_hook(struct arena *arena, char **words)
{
	return hook_answer(arena, harness_find(words[0]));
}

static int print_version(UNUSED struct arena *arena, UNUSED char **words)
{
	return puts("paddock-hook version " PADDOCK_VERSION) < 0;
}

/* clang-format off */
static const struct mode {
	const char *names;
	int min_operands, max_operands;
	int (*run)(struct arena *arena, char **words);
} modes[] = {
	{ "claude codex cursor", 0, 0, run_hook },
	{ "install uninstall",   1, 2, run_installer },
	{ "approve",             1, 1, run_approve },
	{ "mcp",                 0, 1, run_mcp },
	{ "directory",           1, 1, run_directory }, /* for a rewritten command that has a cd */
	{ "--version",           0, 0, print_version },
};
/* clang-format on */

static int dispatch(struct arena *arena, int count, char **words)
{
	for (int i = 0; i < count; i++)
		if (is_among(words[i], "--help -h"))
			return fputs(help, stdout) < 0;
	for (const struct mode *mode = modes; count && mode < modes + ARRAY_SIZE(modes); mode++)
		if (is_among(words[0], mode->names) && count > mode->min_operands &&
		    count <= mode->max_operands + 1)
			return mode->run(arena, words);
	fputs(help, stderr);
	return STATUS_FAILED;
}

int main(int count, char **words)
{
	auto_arena struct arena arena = { 0 };
	int r = dispatch(&arena, count - 1, words + 1);

	if (r >= 0 && (fflush(stdout) || ferror(stdout)))
		r = fail_errno("write the answer");
	if (r < 0)
		log_error("%s", error_message());
	return r < 0 ? STATUS_FAILED : r;
}
