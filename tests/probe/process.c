/* Raw system calls, and what a process has been handed. */
#include <errno.h>
#include <fcntl.h>
#include <linux/net.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

/* clang-format off */
#define CALL(name) { #name, SYS_##name }
static const struct probe_name calls[] = {
	CALL(add_key), CALL(bpf), CALL(chroot), CALL(clone3), CALL(getcwd), CALL(getpgid), CALL(getpid),
	CALL(getppid), CALL(io_uring_setup), CALL(ioctl), CALL(keyctl), CALL(kill), CALL(mkdirat),
	CALL(mknodat), CALL(mount), CALL(perf_event_open), CALL(personality), CALL(prctl),
	CALL(ptrace), CALL(sethostname), CALL(setns), CALL(setuid), CALL(socket), CALL(umount2),
	CALL(uname), CALL(unshare), CALL(userfaultfd), { 0 },
};
/* clang-format on */

static int run_syscall(char **argv)
{
	long words[6] = { 0 };

	for (int i = 0; i < 6 && argv[i + 1]; i++) {
		const char *word = argv[i + 1];
		words[i] = *word == ':' ? (long)(word + 1) : probe_value(NULL, word);
	}
	long result = syscall(probe_value(calls, argv[0]), words[0], words[1], words[2], words[3],
			      words[4], words[5]);
	return result < 0 ? -1 : printf("%ld\n", result);
}

#ifdef __x86_64__
/* As a 32-bit program would: its pointers must lie below 4 GiB. */
static int run_socket32(char **argv)
{
	enum {
		CALL_SOCKETCALL = 102,
		CALL_SOCKET = 359
	};
	unsigned *words = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	bool direct = strcmp(argv[0], "socket") == 0;
	int result = direct ? CALL_SOCKET : CALL_SOCKETCALL;

	if (words == MAP_FAILED)
		return -1;
	words[0] = (unsigned)probe_value(NULL, argv[1]);
	words[1] = SOCK_DGRAM;
	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"(direct ? words[0] : SYS_SOCKET),
			   "c"(direct ? words[1] : (uintptr_t)words), "d"(0)
			 : "memory", "r8", "r9", "r10", "r11");
	errno = -result;
	return result < 0 ? -1 : puts("made");
}
#endif

static int run_descriptors(char **argv)
{
	(void)argv;
	for (int fd = 0; fd < 1024; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("%d\n", fd);
	return 0;
}

static int run_untie(char **argv)
{
	(void)argv;
	return prctl(PR_SET_PDEATHSIG, 0) < 0 || prctl(PR_SET_NAME, "untied") < 0 ? -1 : pause();
}

const struct probe_command process_commands[] = {
	{ "untie", " (clears its parent-death signal, and waits under the name \"untied\")", 0,
	  run_untie },
	{ "syscall", "NAME|NUMBER [NUMBER|:STRING]...  (prints the result)", 1, run_syscall },
#ifdef __x86_64__
	{ "socket32", "socket|socketcall FAMILY", 2, run_socket32 },
#endif
	{ "descriptors", " (lists the open ones)", 0, run_descriptors },
	{ 0 },
};
