/* Any annotation becomes a unit property with a type, or is refused. */
#include "cgroup/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const char *key = size % 2 ? "org.systemd.property.Name" : "org.systemd.property.TimeSec";
	property_list properties = { 0 };
	pair_list annotations = { 0 };

	list_push(&arena, &annotations, { key, size ? arena_copy(&arena, data, size) : "" });
	if (properties_add_annotations(&arena, &properties, &annotations) == 0 &&
	    (properties.count != 1 || !*properties.items->value.signature))
		abort();
	return 0;
}
