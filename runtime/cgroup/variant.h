/* A D-Bus value, and GVariant's text form of one, in which annotations give unit properties. */
#pragma once

#include "base/arena.h"

struct variant {
	const char *signature;
	uint64_t number; /* a boolean or an integer; a negative one wraps */
	double real;
	const char *text;
	LIST(struct variant) items; /* of an array or a struct */
};

/* Takes booleans, numbers, strings, arrays and structs, each with an optional "uint64" or "@t". */
int variant_parse(struct arena *arena, const char *text, struct variant *value);
