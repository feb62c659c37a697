/* No bytes make an index or a listing lead outside itself, or yield anything but a name. */
#include "deny/scan/index.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_all(const struct listing *listing)
{
	for (struct listing_entry entry = { 0 }; listing && listing_next(listing, &entry);)
		if (!entry.length || entry.length > NAME_MAX || strchr(entry.name, '/') ||
		    strcmp(entry.name, "..") == 0)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	/* The fuzzer's copy is aligned, and ends where a sanitizer would notice. */
	const struct listing *listing = (const void *)data;
	struct index_usage usage = { 0 };
	struct bytes whole = { 0 };
	struct index index;

	if (size < sizeof(*listing))
		return 0;
	if (index_use(&index, listing, size))
		read_all(index_find(&index, (struct stamp){ 0 }, 0, &(size_t){ 0 }));
	/* The same bytes as one listing, which gets a checksum that no fuzzer would find. */
	if (listing_size(listing) > size)
		return 0;
	index_note(&arena, &usage, listing, true);
	FILE *stream = open_memstream(&whole.data, &whole.size);
	if (!stream || index_write(stream, &usage) < 0 || fclose(stream) != 0 ||
	    !index_use(&index, whole.data, whole.size))
		abort();
	read_all(index_find(&index, listing->stamp, 0, &(size_t){ 0 }));
	free(whole.data);
	return 0;
}
