/* Relaxed JSON includes strict JSON, and each layout gives strict JSON of the same tree. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const struct bytes text = { (char *)data, size };
	struct json *strict, *relaxed;
	bool is_strict = json_parse(&arena, "input", text, JSON_STRICT, &strict) == 0;

	if (json_parse(&arena, "input", text, JSON_RELAXED, &relaxed) < 0) {
		assert(!is_strict);
		return 0;
	}
	const char *line = json_format(&arena, relaxed, JSON_ONE_LINE).data;
	assert(strchr(line, '\n') == line + strlen(line) - 1);
	assert(!is_strict || text_equal(line, json_format(&arena, strict, JSON_ONE_LINE).data));
	const struct json *again =
		assert_json(&arena, json_format(&arena, relaxed, (enum json_layout)(size % 3)));
	assert(text_equal(line, json_format(&arena, again, JSON_ONE_LINE).data));
	return 0;
}
