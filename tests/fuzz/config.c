/* Whatever parses as a config is written in a form that parses to the same again. */
#include "spec/config.h"
#include "base/log.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct config config;

	if (log_descriptor() < 0)
		log_open("/dev/null", false, false);
	/* Not copied, so that the sanitizer sees any read past the end. */
	if (config_parse(&arena, "input", (struct bytes){ (char *)data, size }, &config) < 0)
		return 0;
	bool valid = config_validate(&config) == 0;
	struct bytes written = config_format(&arena, &config);
	if (config_parse(&arena, "written", written, &config) < 0 ||
	    !text_equal(written.data, config_format(&arena, &config).data) ||
	    (valid && config_validate(&config) < 0))
		abort();
	return 0;
}
