/* The OCI features document: what a config may ask of this runtime, whatever the host allows. */
#pragma once

#include "spec/json.h"

/* Other folders own the two lists. The annotations are those that can widen a container. */
struct json *features_describe(struct arena *arena, const string_list *mount_options,
			       const string_list *unsafe_annotations);
