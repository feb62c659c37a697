#include "explain/masked.h"

#include "base/path.h"
#include "base/text.h"
#include "explain/logins.h"

void masked_release(struct masked_uses *self)
{
	map_release(&self->paths);
	map_release(&self->explained);
	arena_release(&self->arena);
}

void masked_hear(struct masked_uses *self, const struct denial *use)
{
	char *path = arena_strdup(&self->arena, use->target);

	list_push(&self->arena, &self->uses,
		  { .target = path,
		    .source = arena_strdup(&self->arena, use->source),
		    .is_jobs = use->is_jobs });
	map_put_text(&self->paths, path, path);
}

static bool lies_in_overlay(const struct deny_plan *plan, const char *path)
{
	list_each(mount, &plan->mounts)
		if (mount->mechanism == DENY_OVERLAY && path_below(path, mount->path))
			return true;
	return false;
}

bool masked_disproves(const struct masked_uses *self, const struct sandbox_plan *plan,
		      const struct denial *denial)
{
	auto_arena struct arena arena = { 0 };
	const char *path = path_from(&arena, plan->sandbox.config.agent.workspace, denial->target);

	if (!plan->denies.holds || !denial->rule || !text_equal(denial->operation, "read") ||
	    lies_in_overlay(&plan->denies, path))
		return false;
	while (!text_equal(path, "/") && !map_get_text(&self->paths, path))
		path = path_parent(&arena, path);
	return text_equal(path, "/");
}

void masked_note_explained(struct masked_uses *self, const struct sandbox *sandbox,
			   const struct denial *denial)
{
	if (!self->uses.count)
		return;
	const char *path =
		path_join(&self->arena, "/",
			  path_from(&self->arena, sandbox->config.agent.workspace, denial->target));

	map_put_text(&self->explained, path, self);
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		map_put(&self->explained, path, (size_t)(slash + 1 - path), self);
}

static bool is_explained(struct arena *arena, const struct masked_uses *self,
			 const struct denial *use)
{
	return !text_equal(use->source, MASKED_WRITE) &&
	       (map_get_text(&self->explained, use->target) ||
		(text_equal(use->source, MASKED_NAME) &&
		 map_get_text(&self->explained, arena_printf(arena, "%s/", use->target))));
}

void masked_explain(const struct masked_uses *self, const struct sandbox_plan *plan,
		    denial_handler *report, void *context)
{
	list_each(use, &self->uses) {
		auto_arena struct arena arena = { 0 };
		if (is_explained(&arena, self, use) ||
		    (self->skips_logins && logins_has_file(&plan->sandbox, use->target)))
			continue;
		struct verdict verdict = verdict_on(
			&arena, plan, text_equal(use->source, MASKED_WRITE) ? USE_WRITE : USE_READ,
			use->target);
		verdict.denial.is_jobs = use->is_jobs;
		if (verdict.obstacle && verdict.location.type && !verdict.host_refuses)
			report(&verdict.denial, context);
	}
}
