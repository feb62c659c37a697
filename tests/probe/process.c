/* Raw system calls, and what a process has been handed. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

/* clang-format off */
#define CALL(name) { #name, SYS_##name }
static const struct probe_name calls[] = {
	CALL(add_key), CALL(bpf), CALL(chroot), CALL(clone3), CALL(getcwd), CALL(getpgid), CALL(getpid),
	CALL(getppid), CALL(io_uring_setup), CALL(ioctl), CALL(keyctl), CALL(kill), CALL(landlock_create_ruleset), CALL(listen), CALL(mkdirat),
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
enum {
	CALL_SOCKETCALL = 102,
	CALL_SOCKET = 359,
	CALL_CONNECT = 362
};

/* As a 32-bit program would: its pointers must lie below 4 GiB. */
static unsigned *low_page(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	if (page == MAP_FAILED)
		abort();
	return page;
}

/* Directly, unless the `way` is "socketcall". */
static int call32(const char *way, int number, unsigned multiplexed, const unsigned words[static 3])
{
	bool direct = strcmp(way, "socketcall") != 0;
	int result = direct ? number : CALL_SOCKETCALL;

	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"(direct ? words[0] : multiplexed),
			   "c"(direct ? words[1] : (uintptr_t)words), "d"(words[2])
			 : "memory", "r8", "r9", "r10", "r11");
	errno = -result;
	return result < 0 ? -1 : puts("made");
}

static int run_socket32(char **argv)
{
	unsigned *words = low_page();

	words[0] = (unsigned)probe_value(NULL, argv[1]);
	words[1] = SOCK_DGRAM;
	return call32(argv[0], CALL_SOCKET, SYS_SOCKET, words);
}

static int run_connect32(char **argv)
{
	unsigned *words = low_page();
	struct sockaddr_un *address = (struct sockaddr_un *)&words[3];

	address->sun_family = AF_UNIX;
	snprintf(address->sun_path, sizeof(address->sun_path), "%s", argv[1]);
	words[0] = (unsigned)socket(AF_UNIX, SOCK_STREAM, 0);
	words[1] = (unsigned)(uintptr_t)address;
	words[2] = sizeof(*address);
	return call32(argv[0], CALL_CONNECT, SYS_CONNECT, words);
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

/* As WSL2's mirrored networking does. */
static int run_listening(char **argv)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	int status;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
		    &(struct sock_fprog){ 1, &allow }) < 0)
		return -1;
	if (fork() == 0)
		return execvp(argv[0], argv);
	if (wait(&status) < 0)
		return -1;
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

const struct probe_command process_commands[] = {
	{ "untie", " (clears its parent-death signal, and waits under the name \"untied\")", 0,
	  run_untie },
	{ "syscall", "NAME|NUMBER [NUMBER|:STRING]...  (prints the result)", 1, run_syscall },
#ifdef __x86_64__
	{ "socket32", "socket|socketcall FAMILY", 2, run_socket32 },
	{ "connect32", "connect|socketcall PATH", 2, run_connect32 },
#endif
	{ "listening", "PROGRAM...  (holds a seccomp listener over it)", 1, run_listening },
	{ "descriptors", " (lists the open ones)", 0, run_descriptors },
	{ 0 },
};
