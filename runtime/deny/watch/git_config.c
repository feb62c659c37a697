#include "deny/watch/git_config.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/text.h"

#define BLANKS " \t\r"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

/* What init, clone, remote, branch, worktree, submodule and sparse-checkout write, and identity. */
/* clang-format off */
static const char *const harmless_keys[] = {
	"advice.*",
	"branch.@(autosetupmerge|autosetuprebase|description|merge|pushremote|rebase|remote)",
	"color.*",
	"commit.gpgsign",
	"core.@(autocrlf|bare|eol|filemode|ignorecase|logallrefupdates|longpaths|precomposeunicode)",
	"core.@(quotepath|repositoryformatversion|safecrlf|sparsecheckout?(cone)|symlinks)",
	"extensions.@(objectformat|partialclone|refstorage|relativeworktrees|worktreeconfig)",
	"fetch.prune",
	"gc.@(auto|autodetach)",
	"index.@(sparse|version)",
	"init.defaultbranch",
	"lfs.repositoryformatversion",
	"maintenance.auto",
	"pull.@(ff|rebase)",
	"push.@(autosetupremote|default)",
	"remote.@(fetch|gh-resolved|mirror|partialclonefilter|promisor|prune|push|pushdefault)",
	"remote.@(pushurl|tagopt|url)",
	"submodule.@(active|branch|url)",
	"tag.gpgsign",
	"user.@(email|name)",
};
/* clang-format on */

struct vetter {
	struct arena *arena;
	struct git_config_vetting result;
	const char *section; /* NULL before a header, and after one that is not understood */
	bool keep_worktree;
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

/* [section] or [section "subsection"], alone on its line. */
static const char *read_header(struct arena *arena, const char *line)
{
	size_t length = strspn(++line, NAME_LETTERS);
	const char *rest = line + length;

	if (rest[0] == ' ' && rest[1] == '"') {
		rest += 2 + strcspn(rest + 2, "\"\\");
		if (*rest++ != '"')
			return NULL;
	}
	return *rest == ']' && !*skip_blanks(rest + 1) ? arena_copy(arena, line, length) : NULL;
}

static bool keeps_worktree(struct vetter *vetter, const char *value)
{
	if (!vetter->keep_worktree || vetter->result.worktree || strpbrk(value, "\"#;\t\r") ||
	    !*value || value[strlen(value) - 1] == ' ')
		return false;
	vetter->result.worktree = value;
	return true;
}

static bool setting_is_harmless(struct vetter *vetter, const char *line)
{
	int length = (int)strspn(line, NAME_LETTERS);
	const char *rest = skip_blanks(line + length);

	/* A backslash could join the next line to this one, and so hide a header from git. */
	if (!vetter->section || (*rest && *rest != '=') || strchr(rest, '\\'))
		return false;
	const char *key = arena_printf(vetter->arena, "%s.%.*s", vetter->section, length, line);
	if (strcasecmp(key, "core.worktree") == 0)
		return *rest && keeps_worktree(vetter, skip_blanks(rest + 1));
	for (size_t i = 0; i < ARRAY_SIZE(harmless_keys); i++)
		if (fnmatch(harmless_keys[i], key, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			return true;
	return false;
}

static bool line_is_harmless(struct vetter *vetter, const char *line)
{
	if (*line == '[') {
		vetter->section = read_header(vetter->arena, line);
		return vetter->section != NULL;
	}
	return !*line || *line == '#' || *line == ';' || setting_is_harmless(vetter, line);
}

struct git_config_vetting git_config_vet(struct arena *arena, struct bytes text, bool keep_worktree)
{
	struct vetter vetter = { .arena = arena, .keep_worktree = keep_worktree };
	struct bytes *kept = &vetter.result.kept;
	const char *start = text_after(text.data, "\xef\xbb\xbf") ?: text.data;
	const char *end = text.data + text.size;

	kept->data = arena_alloc(arena, text.size + 2);
	vetter.result.is_harmless = true;
	while (start < end) {
		const char *newline = memchr(start, '\n', (size_t)(end - start)) ?: end;
		size_t length = (size_t)(newline - start);
		const char *line = arena_copy(arena, start, length);
		if (strlen(line) != length)
			vetter.section = NULL;
		if (strlen(line) == length && line_is_harmless(&vetter, skip_blanks(line))) {
			*stpcpy(kept->data + kept->size, line) = '\n';
			kept->size += length + 1;
		} else {
			vetter.result.is_harmless = false;
		}
		start = newline + 1;
	}
	return vetter.result;
}
