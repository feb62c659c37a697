#include "deny/match/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t digest(const void *bytes, size_t size, uint64_t seed)
{
	return XXH64(bytes ? bytes : "", bytes ? size : 0, seed);
}
