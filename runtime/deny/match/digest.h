/* A fast hash of bytes. It tells accidents apart, and is no defence against forgery. */
#pragma once

#include <string.h>

#include "base/macro.h"

uint64_t digest(const void *bytes, size_t size, uint64_t seed);

static inline uint64_t digest_text(const char *text, uint64_t seed)
{
	return digest(text, strlen(text), seed);
}
