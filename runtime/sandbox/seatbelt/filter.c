#include "sandbox/seatbelt/filter.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "deny/match/pattern.h"

#define PATTERNS_MAX 4096
#define REGEX_BYTES_MAX ((size_t)1024 * 1024)

#define ANY_NAME "[^/]+"
#define ANY_NAMES "(/" ANY_NAME ")*"

/* `path` as an expression, which starts at a parameter if it can. */
static const char *path_expression(const struct seatbelt *seatbelt, const char *path)
{
	struct arena *arena = seatbelt->arena;
	const char *in_workspace = path_below(path, seatbelt->workspace);
	const char *in_home = seatbelt->home ? path_below(path, seatbelt->home) : NULL;

	if (!in_workspace && !in_home) {
		/* These are links on macOS, and Seatbelt sees only where a link leads. */
		bool is_private = path_below(path, "/etc") || path_below(path, "/tmp") ||
				  path_below(path, "/var");
		return arena_printf(arena, "\"%s%s\"", is_private ? "/private" : "",
				    text_escape(arena, path, "\\\""));
	}
	bool from_home = in_home && (!in_workspace || strlen(in_home) <= strlen(in_workspace));
	const char *root = from_home ? "(param \"HOME\")" : "(param \"WORKSPACE\")";
	const char *rest = from_home ? in_home : in_workspace;
	return *rest ? arena_printf(arena, "(string-append %s \"/%s\")", root,
				    text_escape(arena, rest, "\\\""))
		     : root;
}

const char *seatbelt_path(const struct seatbelt *seatbelt, const char *kind, const char *path)
{
	return arena_printf(seatbelt->arena, "(%s %s)", kind, path_expression(seatbelt, path));
}

static const char *any_of(struct arena *arena, const string_list *filters)
{
	if (filters->count == 1)
		return filters->items[0];
	return arena_printf(arena, "(require-any\n  %s)", text_join(arena, filters, "\n  "));
}

static const char *all_but(struct arena *arena, const char *filter, const string_list *exceptions)
{
	if (!exceptions->count)
		return filter;
	return arena_printf(arena, "(require-all %s\n  (require-not %s))", filter,
			    any_of(arena, exceptions));
}

const char *seatbelt_any_but(struct arena *arena, const string_list *filters,
			     const string_list *exceptions)
{
	return all_but(arena, any_of(arena, filters), exceptions);
}

/* The language has no flag for ignoring case. */
static char *put_literal(char *end, char byte)
{
	if (isalpha((unsigned char)byte))
		return mempcpy(end, (char[]){ '[', (char)(byte | 0x20), (char)(byte & ~0x20), ']' },
			       4);
	if (strchr("\\^$.|?*+()[]{}", byte))
		*end++ = '\\';
	*end++ = byte;
	return end;
}

static const char *literal_regex(struct arena *arena, const char *name)
{
	char *regex = arena_array(arena, strlen(name) + 1, 4), *end = regex;

	for (; *name; name++)
		end = put_literal(end, *name);
	return regex;
}

static bool set_holds(const char *set, int byte)
{
	const struct name name = name_of((char[]){ (char)byte, '\0' }, 1);

	return byte != '/' && glob_matches(set, &name, true);
}

/*
 * Lists a set's members, or those that it lacks. NULL if that takes a character whose meaning in
 * brackets differs between dialects, or a part of a UTF-8 sequence.
 */
static const char *set_regex(struct arena *arena, const char *set)
{
	bool inverted = set_holds(set, 0xff);
	char members[128], *end = members;

	for (int byte = 1; byte <= 0xff; byte++) {
		if (byte == '-' || set_holds(set, byte) == inverted)
			continue;
		if (!isprint(byte) || strchr("\\[]^", byte))
			return NULL;
		*end++ = (char)byte;
	}
	if (set_holds(set, '-') != inverted)
		*end++ = '-';
	*end = '\0';
	return *members ? arena_printf(arena, "[%s%s]", inverted ? "^" : "", members) : NULL;
}

/* The set at `at` ends with the first "]" that leaves it well formed. */
static const char *take_set(struct arena *arena, const char *at)
{
	struct glob_shape shape;

	for (const char *close = at; (close = strchr(close + 1, ']')) && close < at + NAME_MAX;) {
		const char *set = arena_copy(arena, at, (size_t)(close + 1 - at));
		if (glob_measure(set, &shape))
			return set;
	}
	return NULL;
}

/* NULL if a set in it cannot be written. */
static const char *glob_regex(struct arena *arena, const char *glob)
{
	string_list pieces = { 0 };

	if (text_equal(glob, "*"))
		return ANY_NAME;
	for (const char *at = glob; *at; at++) {
		const char *piece;
		if (*at == '[') {
			const char *set = take_set(arena, at);
			if (!set || !(piece = set_regex(arena, set)))
				return NULL;
			at += strlen(set) - 1;
		} else if (*at == '*' || *at == '?') {
			piece = *at == '*' ? "[^/]*" : "[^/]";
		} else {
			at += *at == '\\';
			piece = literal_regex(arena, (char[]){ *at, '\0' });
		}
		list_push(arena, &pieces, piece);
	}
	return text_join(arena, &pieces, "");
}

/* A tree of one pattern is a chain, so the matcher's own parser does the splitting. */
static int read_chain(struct arena *arena, const struct pattern_node *node, const struct rule *rule,
		      struct seatbelt_pattern *pattern)
{
	while (!node->directory) {
		const char *part = NULL;
		pattern->name = pattern->glob = NULL;
		if (node->any_depth) {
			node = node->any_depth;
			pattern->any_depths++;
		} else if (node->globs.count) {
			node = node->globs.items[0].node;
			pattern->glob = node->name.text;
			if (!(part = glob_regex(arena, pattern->glob)))
				return fail(ENOTSUP,
					    "Seatbelt cannot express the brackets in \"%s\" (%s); "
					    "to fix: write a line for each character",
					    rule->text, rule->source);
		} else {
			node = (const struct pattern_node *)node->name.first_child;
			pattern->name = node->name.text;
			part = literal_regex(arena, pattern->name);
		}
		list_push(arena, &pattern->parts, part);
	}
	pattern->negated = node->directory->negated;
	pattern->directories_only = !node->file;
	return 0;
}

int seatbelt_read_patterns(struct seatbelt *seatbelt, const char *directory, const rule_list *lines,
			   seatbelt_pattern_list *patterns)
{
	struct arena *arena = seatbelt->arena;
	const string_list names = text_split(arena, directory, "/");

	list_each(rule, lines) {
		struct pattern_tree *tree = pattern_tree_new(arena);
		if (!pattern_add(arena, tree, rule->text, rule) || !tree->count)
			continue;
		if (++seatbelt->pattern_count > PATTERNS_MAX)
			return fail(E2BIG, "%s: a Seatbelt profile takes at most %d patterns",
				    rule->source, PATTERNS_MAX);
		struct seatbelt_pattern *pattern = list_add(arena, patterns);
		list_each(name, &names)
			list_push(arena, &pattern->parts, literal_regex(arena, *name));
		TRY(read_chain(arena, &tree->root, rule, pattern));
	}
	return 0;
}

/* The first `count` parts, with `any_depth` for each "**", and then `ending`. */
static const char *regex_of(struct seatbelt *seatbelt, const struct seatbelt_pattern *pattern,
			    size_t count, const char *any_depth, const char *ending)
{
	struct arena *arena = seatbelt->arena;
	string_list pieces = { 0 };

	for (size_t i = 0; i < count; i++) {
		const char *part = pattern->parts.items[i];
		list_push(arena, &pieces, part ? "/" : "");
		list_push(arena, &pieces, part ? part : any_depth);
	}
	list_push(arena, &pieces, ending);
	const char *filter =
		arena_printf(arena, "(regex (string-append \"^\" (regex-quote %s) \"%s\"))",
			     path_expression(seatbelt, seatbelt->base ?: seatbelt->workspace),
			     text_escape(arena, text_join(arena, &pieces, ""), "\\\""));
	seatbelt->regex_bytes += strlen(filter);
	return filter;
}

static const char *whole_regex(struct seatbelt *seatbelt, const struct seatbelt_pattern *pattern,
			       const char *ending)
{
	return regex_of(seatbelt, pattern, pattern->parts.count, ANY_NAMES, ending);
}

static const char *as_directory(struct arena *arena, const char *filter)
{
	return arena_printf(arena, "(require-all " SEATBELT_DIRECTORY " %s)", filter);
}

/* The paths that the pattern itself matches. */
static const char *matches_of(struct seatbelt *seatbelt, const struct seatbelt_pattern *pattern)
{
	const char *regex = whole_regex(seatbelt, pattern, "$");

	return pattern->directories_only ? as_directory(seatbelt->arena, regex) : regex;
}

/* The directories in which the pattern's last part counts. */
static const char *parents_of(struct seatbelt *seatbelt, const struct seatbelt_pattern *pattern)
{
	return regex_of(seatbelt, pattern, pattern->parts.count - 1, ANY_NAMES, "$");
}

static size_t least_depth(const struct seatbelt_pattern *pattern)
{
	return pattern->parts.count - pattern->any_depths;
}

/* What lies in a match at `depth`, or `deeper` too. For at most one "**". NULL if nothing can. */
static const char *contents_at(struct seatbelt *seatbelt, const struct seatbelt_pattern *pattern,
			       size_t depth, bool deeper)
{
	size_t least = least_depth(pattern);
	string_list names = { 0 };

	if ((depth < least && !deeper) || (depth > least && !pattern->any_depths))
		return NULL;
	for (size_t i = least; i < depth; i++)
		list_push(seatbelt->arena, &names, "/" ANY_NAME);
	list_push(seatbelt->arena, &names, deeper ? ANY_NAMES : "");
	return regex_of(seatbelt, pattern, pattern->parts.count,
			text_join(seatbelt->arena, &names, ""), "/");
}

static bool may_overlap(const struct seatbelt_pattern *a, const struct seatbelt_pattern *b)
{
	if (!a->name)
		return !b->name || may_overlap(b, a);
	const struct name name = name_of(a->name, strlen(a->name));
	return b->name ? strcasecmp(a->name, b->name) == 0 : glob_matches(b->glob, &name, true);
}

static bool takes_any_name(const struct seatbelt_pattern *pattern)
{
	return pattern->glob && text_equal(pattern->glob, "*");
}

/* Whether `negation` plainly matches every directory that `pattern` does. */
static bool undoes(const struct seatbelt_pattern *negation, const struct seatbelt_pattern *pattern)
{
	const string_list *a = &negation->parts, *b = &pattern->parts;

	if (a->count == 2 && !a->items[0] && takes_any_name(negation))
		return true;
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (a->items[i] && b->items[i] ? !text_equal(a->items[i], b->items[i])
					       : a->items[i] != b->items[i])
			return false;
	return a->count == b->count;
}

/*
 * A "!" line frees a directory's contents only if it matches the very directory that `pattern`
 * does. Two expressions over a whole path can agree on that only by counting names, so each depth
 * gets a filter. Where there is no counting, the contents stay covered.
 */
static void cover_contents(struct seatbelt *seatbelt, const struct seatbelt_pattern *pattern,
			   const seatbelt_pattern_list *negations, string_list *filters)
{
	struct arena *arena = seatbelt->arena;
	seatbelt_pattern_list counted = { 0 };
	size_t deepest = 0;

	list_each(negation, negations) {
		if (undoes(negation, pattern))
			return;
		if (negation->any_depths > 1 || pattern->any_depths > 1)
			continue;
		list_push(arena, &counted, *negation);
		deepest = MAX(deepest,
			      negation->any_depths ? SEATBELT_EXACT_DEPTH : least_depth(negation));
	}
	for (size_t depth = 1; depth <= deepest + 1; depth++) {
		const char *contents = contents_at(seatbelt, pattern, depth, depth > deepest);
		string_list freed = { 0 };
		if (!contents)
			continue;
		list_each(negation, &counted) {
			const char *regex = depth > deepest
						    ? NULL
						    : contents_at(seatbelt, negation, depth, false);
			if (regex)
				list_push(arena, &freed, regex);
		}
		list_push(arena, filters, all_but(arena, contents, &freed));
	}
}

static void cover_pattern(struct seatbelt *seatbelt, const struct seatbelt_pattern *pattern,
			  const struct seatbelt_pattern *end, string_list *filters)
{
	struct arena *arena = seatbelt->arena;
	bool fills_parent = takes_any_name(pattern) && !pattern->directories_only;
	seatbelt_pattern_list negations = { 0 };
	string_list freed = { 0 }, open_parents = { 0 };

	for (const struct seatbelt_pattern *later = pattern + 1; later < end; later++) {
		if (!later->negated || !may_overlap(pattern, later))
			continue;
		list_push(arena, &negations, *later);
		list_push(arena, &freed, matches_of(seatbelt, later));
		if (fills_parent)
			list_push(arena, &open_parents, parents_of(seatbelt, later));
	}
	if (!negations.count && !pattern->directories_only) {
		list_push(arena, filters, whole_regex(seatbelt, pattern, "(/|$)"));
	} else {
		list_push(arena, filters, all_but(arena, matches_of(seatbelt, pattern), &freed));
		cover_contents(seatbelt, pattern, &negations, filters);
	}
	if (!fills_parent)
		return;
	/* A directory is covered if all that it could hold is, unless it is the base. */
	list_push(arena, &open_parents,
		  seatbelt_path(seatbelt, "literal", seatbelt->base ?: seatbelt->workspace));
	list_push(
		arena, filters,
		all_but(arena, as_directory(arena, parents_of(seatbelt, pattern)), &open_parents));
}

int seatbelt_cover(struct seatbelt *seatbelt, const seatbelt_pattern_list *patterns,
		   string_list *filters)
{
	list_each(pattern, patterns) {
		if (!pattern->negated)
			cover_pattern(seatbelt, pattern, patterns->items + patterns->count,
				      filters);
		if (seatbelt->regex_bytes > REGEX_BYTES_MAX)
			return fail(E2BIG, "the patterns take over 1 MiB in a Seatbelt profile; to "
					   "fix: use fewer \"!\" lines, or put them earlier");
	}
	return 0;
}

void seatbelt_approaches(struct seatbelt *seatbelt, const seatbelt_pattern_list *patterns,
			 string_list *filters)
{
	list_each(pattern, patterns) {
		for (size_t i = 0; !pattern->negated && i + 1 < pattern->parts.count; i++) {
			const char *part = pattern->parts.items[i];
			if (part && !strstr(part, "[^"))
				list_push(seatbelt->arena, filters,
					  regex_of(seatbelt, pattern, i + 1, ANY_NAMES, "$"));
		}
	}
}
