#include "base/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

static const struct {
	const char *name, *label;
} levels[] = {
	[LOG_LEVEL_ERROR] = { "error", "" },
	[LOG_LEVEL_WARNING] = { "warning", "warning: " },
	[LOG_LEVEL_NOTICE] = { "info", "" },
	[LOG_LEVEL_DEBUG] = { "debug", "debug: " },
};

static struct {
	int fd;
	bool json, debug;
} sink = { .fd = -1 };

int log_open(const char *path, bool json, bool debug)
{
	sink.json = json;
	sink.debug = debug;
	if (!path)
		return 0;
	sink.fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0644);
	return sink.fd < 0 ? fail_errno("open log file %s", path) : 0;
}

int log_descriptor(void)
{
	return sink.fd;
}

const char *log_timestamp(char buffer[static TIMESTAMP_SIZE])
{
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	gmtime_r(&now.tv_sec, &parts);
	size_t length = strftime(buffer, TIMESTAMP_SIZE, "%Y-%m-%dT%H:%M:%S", &parts);
	snprintf(buffer + length, TIMESTAMP_SIZE - length, ".%09ldZ", now.tv_nsec);
	return buffer;
}

/* The layouts of runc's log, which engines parse. */
static const char *as_record(struct arena *arena, enum log_level level, const char *text)
{
	/* Printable text needs only these two escapes to be a JSON string. */
	const char *quoted = text_escape(arena, text, "\"\\");
	char buffer[TIMESTAMP_SIZE];
	const char *time = log_timestamp(buffer);

	if (sink.json)
		return arena_printf(arena, "{\"level\":\"%s\",\"msg\":\"%s\",\"time\":\"%s\"}\n",
				    levels[level].name, quoted, time);
	return arena_printf(arena, "time=\"%s\" level=%s msg=\"%s\"\n", time, levels[level].name,
			    quoted);
}

static void emit(int fd, const char *line)
{
	(void)fd_write_all(fd, line, strlen(line)); /* there is nowhere to report this failure */
}

void log_line(enum log_level level, const char *format, ...)
{
	if (level == LOG_LEVEL_DEBUG && !sink.debug)
		return;

	auto_arena struct arena arena = { 0 };
	char raw[ERROR_MESSAGE_MAX];
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	const char *text = text_printable(&arena, raw);

	bool recorded = sink.fd >= 0 || sink.json || level == LOG_LEVEL_DEBUG;
	if (recorded)
		emit(sink.fd >= 0 ? sink.fd : STDERR_FILENO, as_record(&arena, level, text));
	if (!recorded || (sink.fd >= 0 && level == LOG_LEVEL_ERROR))
		emit(STDERR_FILENO,
		     arena_printf(&arena, "paddock: %s%s\n", levels[level].label, text));
	errno = saved_errno;
}

void log_close(void)
{
	fd_close(&sink.fd);
	sink.debug = false;
}
