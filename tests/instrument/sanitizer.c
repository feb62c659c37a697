/* Copies what the sanitizers print to a file, in any process and with no system call. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef REPORT_FILE
#define REPORT_FILE "" /* for the linters */
#endif

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the sanitizers call these by name */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
void __asan_on_error(void);
void __ubsan_on_report(void);
void __sanitizer_on_print(const char *text);

/* The file. Its size is set by tests/instrument/report, and the rest is text. */
static struct {
	atomic_size_t used;
	char text[];
} * shared;
static size_t capacity;
static const char *test_name = "";
static bool is_reporting;

__attribute__((constructor)) static void map_file(void)
{
	int fd = open(REPORT_FILE, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return;
	off_t size = lseek(fd, 0, SEEK_END);
	void *mapped = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (mapped == MAP_FAILED)
		return;
	shared = mapped;
	capacity = (size_t)size - sizeof(*shared);
	test_name = getenv("BATS_TEST_NAME") ?: "";
}

static void append(const char *text)
{
	size_t length = strlen(text);

	if (!shared)
		return;
	size_t start = atomic_fetch_add(&shared->used, length);
	if (start + length <= capacity)
		memcpy(shared->text + start, text, length);
}

/* Comes before the report's own calls, which a seccomp filter may answer by killing. */
static void begin_report(void)
{
	is_reporting = true;
	append("Report: ");
	append(test_name);
	append("\n");
}

void __asan_on_error(void)
{
	begin_report();
}

void __ubsan_on_report(void)
{
	begin_report();
}

/* The rest is the sanitizers' own trouble, such as a call of theirs that a test made fail. */
void __sanitizer_on_print(const char *text)
{
	if (strstr(text, "LeakSanitizer: detected memory leaks"))
		begin_report();
	if (is_reporting)
		append(text);
}

/* A confined process cannot start the symbolizer. */
const char *__asan_default_options(void)
{
	return "handle_abort=1:handle_sigill=1:symbolize=0";
}

const char *__ubsan_default_options(void)
{
	return "halt_on_error=1:print_stacktrace=1";
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */
