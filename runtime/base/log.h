/* Lines for people and engines. Whatever a message quotes, it stays one line of plain text. */
#pragma once

#include <time.h>

#include "base/macro.h"

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_NOTICE,
	LOG_LEVEL_DEBUG,
};

/* Until this is called, text goes to stderr. With a `path`, errors go to stderr as well. */
int log_open(const char *path, bool json, bool debug);

/* The log file's descriptor, or -1, for a process that closes the others. */
int log_descriptor(void);

/* For a process that is about to become the container's. */
void log_close(void);

PRINTF_LIKE(2, 3) void log_line(enum log_level level, const char *format, ...);

#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_notice(...) log_line(LOG_LEVEL_NOTICE, __VA_ARGS__)
#define log_debug(...) log_line(LOG_LEVEL_DEBUG, __VA_ARGS__)

#define TIMESTAMP_SIZE 40

/* RFC 3339 in UTC, with nanoseconds. */
const char *log_timestamp(char buffer[static TIMESTAMP_SIZE]);
