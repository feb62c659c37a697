/* Libraries that are loaded on first use, so that a start which needs none pays for none. */
#pragma once

#include "base/macro.h"

struct library_symbol {
	const char *name;
	size_t offset;
};

/* Declares a member that has the name and the type of a library's function. */
#define LIBRARY_FUNCTION(name) __typeof__(name) *name
/* clang-format off */
#define LIBRARY_SYMBOL(type, name) { #name, offsetof(type, name) }
/* clang-format on */

/* Fills `functions` from a table that ends with a zeroed entry. The library stays loaded. */
int library_load(const char *soname, const struct library_symbol *symbols, void *functions);
