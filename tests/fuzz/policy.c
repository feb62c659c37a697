/* Whatever parses as a policy is written in a form that parses to the same again. */
#include "spec/policy.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct bytes input = { (char *)data, size };
	struct policy policy;

	if (policy_parse(&arena, "input", input, JSON_UNKNOWN_REFUSED, &policy) < 0)
		return 0;
	struct bytes written = policy_format(&arena, &policy, JSON_INDENTED);
	if (policy_parse(&arena, "written", written, JSON_UNKNOWN_REFUSED, &policy) < 0 ||
	    !text_equal(written.data, policy_format(&arena, &policy, JSON_INDENTED).data))
		abort();
	return 0;
}
