#include "sandbox/git/preflight.h"

#include "base/path.h"
#include "base/text.h"
#include "held/preflight_hook.h"

#define REMOVING_COMMANDS "git-clean git-worktree rm"
#define WRITING_COMMANDS                                                                            \
	"git-am git-apply git-checkout git-cherry-pick git-merge git-rebase git-reset git-restore " \
	"git-revert git-rm git-stash git-switch"

static const unsigned char script[] = {
#include <runtime/sandbox/git/preflight.inc>
	0
};

static const char *as_lines(struct arena *arena, string_list *paths)
{
	list_push(arena, paths, "");
	return text_shell_word(arena, text_join(arena, paths, "\n"));
}

void preflight_supply(struct arena *arena, struct deny_plan *plan, bool has_fixed_tree)
{
	const char *workspace = plan->config->agent.workspace;
	string_list mounted = { 0 }, viewed = { 0 };

	list_each(mount, &plan->mounts) {
		const char *below = path_below(mount->path, workspace);
		if (below &&
		    (mount->mechanism == DENY_HOLD || mount->mechanism == DENY_RESERVATION))
			list_push(arena, &viewed, mount->path);
		if (!below || (mount->mechanism != DENY_MASK && mount->mechanism != DENY_READ_ONLY))
			continue;
		list_push(arena, &mounted, mount->path);
		/* Such as .vscode, where there is no view for it. */
		has_fixed_tree |=
			mount->mechanism == DENY_READ_ONLY && !path_lies_in(below, ".git");
	}
	const char *text =
		arena_printf(arena, "# %s %s \nmounted=%s\nviewed=%s\n%s",
			     mounted.count || has_fixed_tree ? REMOVING_COMMANDS : "",
			     has_fixed_tree ? WRITING_COMMANDS : "", as_lines(arena, &mounted),
			     as_lines(arena, &viewed), script);
	list_push(arena, &plan->found.files,
		  { .path = PREFLIGHT_PATH, .content = bytes_of(arena, text) });
}
