/* Language conveniences that every file shares. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_argument) \
	__attribute__((format(printf, format_index, first_argument)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define NORETURN __attribute__((noreturn))
#define UNUSED __attribute__((unused))

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

/* Frees a malloc'd pointer at the end of its scope. */
#define auto_free CLEANUP(free_pointer)
