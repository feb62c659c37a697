#include "deny/view/table.h"

#define BUCKETS_MIN 64

void *record_new(size_t size)
{
	void *record = calloc(1, size);

	if (!record)
		abort();
	return record;
}

uint64_t table_hash(uint64_t number, const char *text)
{
	const uint64_t golden = 0x9e3779b97f4a7c15U;
	uint64_t hash = number * golden;

	for (; *text; text++)
		hash = (hash ^ hash >> 32 ^ (unsigned char)*text) * golden;
	return hash ^ hash >> 32;
}

static struct table_link **bucket(const struct table *table, uint64_t hash)
{
	return &table->buckets[hash & (table->size - 1)];
}

static void push(const struct table *table, struct table_link *link)
{
	link->next = *bucket(table, link->hash);
	*bucket(table, link->hash) = link;
}

static void resize(struct table *table, size_t size)
{
	struct table old = *table;

	table->buckets = record_new(size * sizeof(struct table_link *));
	table->size = size;
	for (size_t i = 0; i < old.size; i++)
		for (struct table_link *link = old.buckets[i], *next; link; link = next) {
			next = link->next;
			push(table, link);
		}
	free(old.buckets);
}

void table_add(struct table *table, struct table_link *link, uint64_t hash)
{
	if (table->count++ == table->size)
		resize(table, table->size ? table->size * 4 : BUCKETS_MIN);
	link->hash = hash;
	push(table, link);
}

void table_remove(struct table *table, struct table_link *link)
{
	struct table_link **at = bucket(table, link->hash);

	while (*at != link)
		at = &(*at)->next;
	*at = link->next;
	if (--table->count < table->size / 16 && table->size > BUCKETS_MIN)
		resize(table, table->size / 4);
}

struct table_link *table_find(const struct table *table, uint64_t hash,
			      const struct table_link *previous)
{
	if (table->size == 0)
		return NULL;

	struct table_link *link = previous ? previous->next : *bucket(table, hash);
	while (link && link->hash != hash)
		link = link->next;
	return link;
}

struct table_link *table_next(const struct table *table, const struct table_link *previous)
{
	if (previous && previous->next)
		return previous->next;
	for (size_t i = previous ? (previous->hash & (table->size - 1)) + 1 : 0; i < table->size;
	     i++)
		if (table->buckets[i])
			return table->buckets[i];
	return NULL;
}
