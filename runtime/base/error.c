#include "base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* For the cause and the fix, after a very long path. */
#define ROOM_FOR_ADVICE 512

static __thread char message[ERROR_MESSAGE_MAX];

/* A message that outgrows the buffer is cut short. */
static void append(char *buffer, const char *text)
{
	size_t used = strlen(buffer);
	size_t length = strnlen(text, ERROR_MESSAGE_MAX - 1 - used);

	memcpy(buffer + used, text, length);
	buffer[used + length] = '\0';
}

void error_format(char *buffer, size_t size, const char *format, va_list arguments)
{
	va_list again;
	char *whole;

	va_copy(again, arguments);
	size_t length = (size_t)vsnprintf(buffer, size, format, arguments), kept = size / 2;
	if (length >= size && vasprintf(&whole, format, again) >= 0) {
		snprintf(buffer + size - kept - sizeof("..."), kept + sizeof("..."), "...%s",
			 whole + length - kept);
		free(whole);
	}
	va_end(again);
}

void error_record(int cause, const char *format, ...)
{
	char text[ERROR_MESSAGE_MAX]; /* an argument may be the previous message */
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	error_format(text, sizeof(text) - ROOM_FOR_ADVICE, format, arguments);
	va_end(arguments);
	if (cause) {
		append(text, ": ");
		size_t start = strlen(text);
		append(text, strerror(cause));
		/* Engines choose an exit status by matching the lower-case wording that Go uses. */
		text[start] = (char)tolower((unsigned char)text[start]);
	}
	message[0] = '\0';
	append(message, text);
	errno = saved_errno;
}

void error_prefix(const char *format, ...)
{
	char text[ERROR_MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	error_format(text, sizeof(text), format, arguments);
	va_end(arguments);
	error_record(0, "%s: %s", text, message);
}

void error_advise(const char *format, ...)
{
	char text[ERROR_MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	append(message, "; to fix: ");
	append(message, text);
}

const char *error_message(void)
{
	return message;
}
