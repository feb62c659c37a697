#include "lifecycle/helper/refusals.h"

#include <stdlib.h>

/* Past this many, the oldest goes, as it may be of a command whose client was killed. */
#define KEPT_MAX 10000

struct kept_refusal {
	struct kept_refusal *next;
	size_t size;
	pid_t command; /* with the text that follows it, this is the key */
	char text[];
};

static size_t key_size(const struct kept_refusal *refusal)
{
	return sizeof(refusal->command) + refusal->size;
}

void refusals_prepare(struct refusals *self)
{
	*self = (struct refusals){ .lock = PTHREAD_MUTEX_INITIALIZER, .end = &self->first };
}

/* With the lock held. */
static struct kept_refusal *take_out(struct refusals *self, struct kept_refusal **link)
{
	struct kept_refusal *refusal = *link;

	*link = refusal->next;
	if (!*link)
		self->end = link;
	map_remove(&self->kept, &refusal->command, key_size(refusal));
	return refusal;
}

void refusals_keep(struct refusals *self, pid_t command, const struct denial *denial)
{
	auto_arena struct arena arena = { 0 };
	const struct bytes text = denial_format(&arena, denial);
	struct kept_refusal *refusal = calloc(1, sizeof(*refusal) + text.size + 1);

	if (!refusal)
		abort();
	refusal->size = text.size;
	refusal->command = command;
	memcpy(refusal->text, text.data, text.size);
	pthread_mutex_lock(&self->lock);
	if (map_get(&self->kept, &refusal->command, key_size(refusal))) {
		free(refusal);
	} else {
		map_put(&self->kept, &refusal->command, key_size(refusal), refusal);
		*self->end = refusal;
		self->end = &refusal->next;
	}
	if (self->kept.count > KEPT_MAX)
		free(take_out(self, &self->first));
	pthread_mutex_unlock(&self->lock);
}

void refusals_hand_over(struct refusals *self, pid_t command, denial_handler *report, void *context)
{
	auto_arena struct arena arena = { 0 };
	LIST(struct kept_refusal *) taken = { 0 };

	pthread_mutex_lock(&self->lock);
	for (struct kept_refusal **link = &self->first; *link;) {
		if ((*link)->command != command)
			link = &(*link)->next;
		else
			list_push(&arena, &taken, take_out(self, link));
	}
	pthread_mutex_unlock(&self->lock);
	list_each(each, &taken) {
		auto_free struct kept_refusal *refusal = *each;
		struct denial denial;
		if (denial_parse(&arena,
				 (struct bytes){ .data = refusal->text, .size = refusal->size },
				 &denial) == 0)
			report(&denial, context);
	}
}
