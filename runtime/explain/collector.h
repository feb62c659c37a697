/*
 * Follows one command, and passes on each denial once: the helper's as they come, and once it has
 * ended, those that its output shows and those that masks have told of. Until then the output is
 * only kept: its start and its end.
 */
#pragma once

#include "base/map.h"
#include "explain/masked.h"
#include "explain/placeholders.h"
#include "explain/trace.h"

#define COLLECTOR_KEPT_SIZE ((size_t)256 << 10)

/* Set the first four members, and zero the rest. */
struct collector {
	const struct sandbox *sandbox;
	const struct sandbox_plan *plan; /* NULL while a command that has joined has none */
	denial_handler *report;
	void *context;

	string_list grants; /* of the denials so far, each once */
	struct arena arena;
	struct map heard;
	struct masked_uses masked;
	bool has_failed;
	struct trace trace;
	struct placeholder_use placeholders;
	char *kept;
	uint64_t output_size;
};

/* For `struct observer`, whose context is the denial collector. */
denial_handler collector_hear;
void collector_see_output(const char *bytes, size_t size, void *context);
int collector_trace(int listener_fd, int broker_fd, void *context);

/* Whether there is no plan yet, and a refusal or an error that only a plan can explain. */
bool collector_needs_plan(struct collector *self, bool failed);

/* Once the command has ended: reports what a trace saw, its output shows and masks refused. */
int collector_conclude(struct collector *self, bool failed);

/* Then: the line about the placeholders that it used, or NULL. */
const char *collector_placeholders(struct collector *self, bool failed);

void collector_release(struct collector *collector);

/*
 * A helper's grant as it is to be offered, or NULL. The helper knows neither where the command
 * starts, nor what the administrator has closed.
 */
const char *grant_usable(struct arena *arena, const struct sandbox *sandbox,
			 const struct denial *denial);
