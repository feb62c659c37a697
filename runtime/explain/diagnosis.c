#include "explain/diagnosis.h"

#include <ctype.h>
#include <stdio.h>

#include "base/path.h"
#include "base/text.h"

/* curl breaks a warning into lines that each start with this. */
#define WRAPPED_PREFIX "Warning: "
#define ESCAPE '\033'

static const struct deny_match ambiguous;

void diagnosis_release(struct diagnosis *self)
{
	map_release(&self->matches);
}

static void index_matches(struct diagnosis *self)
{
	list_each(mount, &self->plan->denies.mounts) {
		for (size_t i = 0; i < mount->match_count; i++) {
			const struct deny_match *match = &mount->matches[i];
			const char *name = path_name(match->path);
			if (!path_below(match->path, self->sandbox->config.agent.workspace))
				continue;
			bool is_taken = map_get_text(&self->matches, name);
			map_put_text(&self->matches, name, (void *)(is_taken ? &ambiguous : match));
		}
	}
}

/* The command may have changed directory. Returns the one covered file that `name` can mean. */
static const char *find_elsewhere(struct diagnosis *self, struct arena *arena, const char *name)
{
	name = path_clean(arena, name);
	while (text_after(name, "../"))
		name += strlen("../");
	if (!self->matches.count)
		index_matches(self);
	const struct deny_match *match = map_get_text(&self->matches, path_name(name));
	if (!match || !match->path || strlen(match->path) <= strlen(name))
		return NULL;
	const char *tail = match->path + strlen(match->path) - strlen(name);
	return tail[-1] == '/' && text_equal(tail, name) ? match->path : NULL;
}

static bool gives_error(const struct verdict *verdict, int error)
{
	switch (verdict->obstacle) {
	case OBSTACLE_DENIED:
	case OBSTACLE_PROTECTED:
		return error != ENOENT;
	case OBSTACLE_READ_ONLY:
		return error == EROFS;
	case OBSTACLE_HIDDEN:
		return error == ENOENT || error == EROFS;
	case OBSTACLE_DEVICE:
		return error == ENOENT;
	case OBSTACLE_SOCKET:
		return error == EACCES;
	default:
		return false;
	}
}

/* Where the line does not say, a name with no extension is taken for a directory's. */
static enum file_use use_of(const struct error_line *error_line, const char *path)
{
	const char *name = path_name(path);

	if (error_line->replaces)
		return USE_REPLACE;
	if (!error_line->writes && error_line->error != EROFS && error_line->error != EBUSY)
		return USE_READ;
	return error_line->names_directory ||
			       (!error_line->names_file && !strchr(name + (*name == '.'), '.'))
		       ? USE_MAKE_DIRECTORY
		       : USE_WRITE;
}

/* Returns whether the mention accounts for the error, whoever caused it. */
static bool examine(struct diagnosis *self, struct arena *arena,
		    const struct error_line *error_line, const struct mention *mention)
{
	const char *cwd = *self->directory ? self->directory : self->sandbox->config.process->cwd;
	const char *path = path_from(arena, cwd, mention->text);
	const enum file_use use = use_of(error_line, path);

	if (error_line->error == ENOENT && !verdict_may_hide(arena, self->sandbox, path))
		return mention->is_surely_path;
	if (!self->plan) {
		self->needs_plan = true;
		return true;
	}
	struct verdict verdict = verdict_on(arena, self->plan, use, path);
	if (!verdict.location.type && *mention->text != '/' && error_line->error != ENOENT &&
	    (path = find_elsewhere(self, arena, mention->text)))
		verdict = verdict_on(arena, self->plan, use, path);
	bool is_read = use == USE_READ;
	if (!verdict.location.type && (!mention->is_surely_path || is_read))
		return false;
	if (verdict.host_refuses)
		return true;
	if (!gives_error(&verdict, error_line->error))
		return false;
	self->report(&verdict.denial, self->context);
	return true;
}

static void follow_make(struct diagnosis *self)
{
	static const char entering[] = ": Entering directory '";
	const char *found = strstr(self->line, entering);

	if (found)
		snprintf(self->directory, sizeof(self->directory), "%.*s",
			 (int)strcspn(found + strlen(entering), "'"), found + strlen(entering));
	else if (strstr(self->line, ": Leaving directory '"))
		*self->directory = '\0';
}

/* Returns whether the line names an error. */
static bool examine_line(struct diagnosis *self)
{
	auto_arena struct arena arena = { 0 };
	struct error_line error_line;

	follow_make(self);
	if (!error_line_parse(&arena, self->line, &error_line))
		return false;
	if (self->skips_absence && error_line.error == ENOENT)
		return true;
	list_each(mention, &error_line.mentions)
		if (examine(self, &arena, &error_line, mention))
			break;
	return true;
}

void diagnosis_flush(struct diagnosis *self)
{
	char *added = self->line + self->carried;

	self->in_escape = false;
	if (self->length == self->carried)
		return;
	self->line[self->length] = '\0';
	const char *continued = text_after(added, WRAPPED_PREFIX);
	if (self->carried) {
		const char *from = continued ? continued : added;
		memmove(continued ? added : self->line, from, strlen(from) + 1);
	}
	bool names_error = examine_line(self);
	size_t length = strlen(self->line);
	self->length = self->carried = continued && !names_error && length < PATH_MAX ? length : 0;
}

void diagnosis_feed(struct diagnosis *self, const char *bytes, size_t size)
{
	for (const char *at = bytes; at < bytes + size; at++) {
		if (*at == '\n' || *at == '\r' || *at == '\0')
			diagnosis_flush(self);
		else if (self->in_escape || *at == ESCAPE) /* colours end with a letter */
			self->in_escape = !isalpha((unsigned char)*at);
		else if (self->length < sizeof(self->line) - 1)
			self->line[self->length++] = *at;
	}
}
