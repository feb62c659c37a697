/* Paths and gitignore patterns as filters of Seatbelt's profile language. */
#pragma once

#include "deny/plan.h"

#define SEATBELT_DIRECTORY "(vnode-type DIRECTORY)"

/* Down to this depth, a "!" line frees the contents of the directories that it matches. */
#define SEATBELT_EXACT_DEPTH 8

struct seatbelt {
	struct arena *arena;
	const char *workspace, *home; /* written as parameters; `home` may be NULL */
	size_t pattern_count, regex_bytes;
	const char *base; /* where patterns count from, if not the workspace */
};

/* One gitignore line. Each part is a regular expression for one name, or NULL for "**". */
struct seatbelt_pattern {
	string_list parts;
	const char *name; /* the last part, if it has no wildcard */
	const char *glob; /* the last part as written, if it has one */
	size_t any_depths;
	bool negated, directories_only;
};

/* Patterns that are judged together: the last to match a name decides. */
typedef LIST(struct seatbelt_pattern) seatbelt_pattern_list;

/* (`kind` PATH), where `kind` is "literal" or "subpath". */
const char *seatbelt_path(const struct seatbelt *seatbelt, const char *kind, const char *path);

/* What matches one of `filters`, of which there is at least one, and none of `exceptions`. */
const char *seatbelt_any_but(struct arena *arena, const string_list *filters,
			     const string_list *exceptions);

/* Appends `lines`, which count from `directory`, a path relative to the base. */
int seatbelt_read_patterns(struct seatbelt *seatbelt, const char *directory, const rule_list *lines,
			   seatbelt_pattern_list *patterns);

/* Adds filters for all that the patterns cover, in either case. */
int seatbelt_cover(struct seatbelt *seatbelt, const seatbelt_pattern_list *patterns,
		   string_list *filters);

/* Adds filters for the directories that the patterns spell out on the way to a match. */
void seatbelt_approaches(struct seatbelt *seatbelt, const seatbelt_pattern_list *patterns,
			 string_list *filters);
