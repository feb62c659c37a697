#include "explain/collector.h"

#include <sys/param.h>

#include "base/text.h"
#include "explain/daemons.h"
#include "explain/diagnosis.h"
#include "explain/logins.h"

/* Past this many, a denial may be passed on twice. */
#define REMEMBERED_MAX 100000

void collector_release(struct collector *collector)
{
	trace_end(&collector->trace, collector_hear, collector);
	map_release(&collector->heard);
	masked_release(&collector->masked);
	arena_release(&collector->arena);
	free(collector->kept);
}

/* Returns a lasting copy of `key`, or NULL if it has been heard. */
static const char *remember(struct collector *self, const char *key)
{
	if (map_get_text(&self->heard, key))
		return NULL;
	char *copy = arena_strdup(&self->arena, key);
	map_put_text(&self->heard, copy, copy);
	return copy;
}

const char *grant_usable(struct arena *arena, const struct sandbox *sandbox,
			 const struct denial *denial)
{
	const char *option = arena_copy(arena, denial->grant, strcspn(denial->grant, " "));
	const char *plain =
		arena_printf(arena, "%s %s", option, text_shell_word(arena, denial->target));

	if (verdict_option_is_closed(sandbox, option) ||
	    (text_equal(option, "--allow-host") && daemon_has_port(denial->target)) ||
	    (text_equal(option, "--socket") && daemon_has_socket(denial->target)))
		return NULL;
	if (text_equal(option, "--allow-host") || !text_equal(denial->grant, plain))
		return denial->grant;
	return arena_printf(arena, "%s %s", option,
			    verdict_grant_word(arena, sandbox, denial->target));
}

void collector_hear(const struct denial *heard, void *context)
{
	struct collector *self = context;
	auto_arena struct arena arena = { 0 };
	struct denial denial = *heard;

	if (text_equal(denial.operation, DENIAL_PLACEHOLDERS))
		return placeholders_hear(&self->arena, &self->placeholders, heard);
	if (text_equal(denial.operation, DENIAL_MASKED))
		return masked_hear(&self->masked, heard);
	if (denial.is_allowed) {
		self->report(heard, self->context);
		return;
	}
	if (denial.grant)
		denial.grant = grant_usable(&arena, self->sandbox, heard);
	if (self->heard.count < REMEMBERED_MAX) {
		const char *key = arena_printf(&arena, "%s %s\n%s", denial.operation, denial.target,
					       denial.source);
		if (!remember(self, key) && !denial.moved_to)
			return;
		const char *grant = denial.grant ? remember(self, denial.grant) : NULL;
		if (grant)
			list_push(&self->arena, &self->grants, grant);
	}
	self->report(&denial, self->context);
}

/* The first half of `kept` fills once, and the second is a ring. */
static size_t place_of(uint64_t offset)
{
	return offset % COLLECTOR_KEPT_SIZE +
	       (offset < COLLECTOR_KEPT_SIZE ? 0 : COLLECTOR_KEPT_SIZE);
}

static size_t room_at(uint64_t offset)
{
	return COLLECTOR_KEPT_SIZE - offset % COLLECTOR_KEPT_SIZE;
}

void collector_see_output(const char *bytes, size_t size, void *context)
{
	struct collector *self = context;

	if (!self->kept)
		self->kept = malloc(2 * COLLECTOR_KEPT_SIZE);
	while (size && self->kept) {
		size_t part = MIN(size, room_at(self->output_size));
		memcpy(self->kept + place_of(self->output_size), bytes, part);
		self->output_size += part;
		bytes += part;
		size -= part;
	}
}

static void examine_range(const struct collector *self, struct diagnosis *diagnosis, uint64_t from,
			  uint64_t to)
{
	for (size_t part; from < to; from += part) {
		part = MIN(to - from, room_at(from));
		diagnosis_feed(diagnosis, self->kept + place_of(from), part);
	}
	diagnosis_flush(diagnosis);
}

static struct bytes kept_errors(const struct collector *self)
{
	return (struct bytes){ .data = self->kept,
			       .size = MIN(self->output_size, 2 * COLLECTOR_KEPT_SIZE) };
}

/* A command that succeeds may only be showing an old log, so what masks know goes first. */
static void hear_from_output(const struct denial *denial, void *context)
{
	struct collector *self = context;

	if (!self->has_failed && masked_disproves(&self->masked, self->plan, denial))
		return;
	masked_note_explained(&self->masked, self->sandbox, denial);
	collector_hear(denial, self);
}

/* Returns whether a line could not be judged for want of a plan. */
static bool examine_output(struct collector *self)
{
	CLEANUP(diagnosis_release)
	struct diagnosis diagnosis = { .sandbox = self->sandbox,
				       .plan = self->plan,
				       .report = hear_from_output,
				       .context = self,
				       .skips_absence = !self->has_failed };
	uint64_t end = self->output_size;
	bool has_gap = end > 2 * COLLECTOR_KEPT_SIZE;

	if (!self->has_failed && !error_line_may_refuse(kept_errors(self)))
		return false;
	if (has_gap)
		examine_range(self, &diagnosis, 0, COLLECTOR_KEPT_SIZE);
	examine_range(self, &diagnosis, has_gap ? end - COLLECTOR_KEPT_SIZE : 0, end);
	return diagnosis.needs_plan;
}

bool collector_needs_plan(struct collector *self, bool failed)
{
	self->has_failed = failed;
	return !self->plan && (self->masked.uses.count > 0 || examine_output(self));
}

int collector_trace(int listener_fd, int broker_fd, void *context)
{
	struct collector *self = context;

	return trace_begin(&self->trace, self->plan, listener_fd, broker_fd);
}

int collector_conclude(struct collector *self, bool failed)
{
	const bool was_traced = self->trace.thread.is_running;

	self->has_failed = failed;
	TRY(trace_end(&self->trace, collector_hear, self));
	if (self->plan)
		examine_output(self);
	const bool has_advice =
		failed && self->kept &&
		logins_explain(self->sandbox, kept_errors(self), collector_hear, self);
	self->masked.skips_logins = has_advice || logins_are_lent(self->sandbox);
	if (self->plan && !was_traced)
		masked_explain(&self->masked, self->plan, collector_hear, self);
	return 0;
}

const char *collector_placeholders(struct collector *self, bool failed)
{
	const struct bytes errors = kept_errors(self);

	placeholders_find(&self->arena, &self->placeholders, self->sandbox,
			  text_pack(&self->arena, &self->sandbox->request.command), false);
	if (errors.data)
		placeholders_find(&self->arena, &self->placeholders, self->sandbox, errors, failed);
	return placeholders_sentence(&self->arena, &self->placeholders);
}
