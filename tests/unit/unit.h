/* What every unit test starts with. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* paddock has its own; tests use fail_msg() */
#undef fail_msg
#define fail_msg(...)                      \
	do {                               \
		print_error(__VA_ARGS__);  \
		print_error("\n");         \
		_fail(__FILE__, __LINE__); \
		abort(); /* not reached */ \
	} while (0)

#include "base/error.h"
#include "base/text.h"

#define TEST(name) static void name(UNUSED void **state)

#define assert_succeeds(call)                                       \
	do {                                                        \
		if ((call) < 0)                                     \
			fail_msg("%s: %s", #call, error_message()); \
	} while (0)

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("\"%s\" lacks \"%s\"", text, part); \
	} while (0)

#define assert_fails_with(call, part)                   \
	do {                                            \
		assert_true((call) < 0);                \
		assert_contains(error_message(), part); \
	} while (0)

/* A seeded generator (splitmix64), so that a property test fails the same way every time. */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
	uint64_t mixed = *seed += 0x9e3779b97f4a7c15U;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
	return (mixed ^ mixed >> 31) % bound;
}
