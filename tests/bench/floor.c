/*
 * The kernel's share of the benchmark's work: the system calls that any program must make for it,
 * from a static program that parses nothing, records nothing and checks nothing.
 */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define MUST(call) must((long)(call), #call)
#define INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define CGROUPS "/sys/fs/cgroup"

static int must(long result, const char *call)
{
	if (result < 0) {
		perror(call);
		_exit(1);
	}
	return (int)result;
}

/* The text lasts until the next call. */
static const char *joined(const char *first, const char *second, const char *third)
{
	static char path[4096];

	snprintf(path, sizeof(path), "%s/%s/%s", first, second, third);
	return path;
}

static void write_text(int dir_fd, const char *path, const char *text)
{
	int fd = MUST(openat(dir_fd, path, O_WRONLY));

	MUST(write(fd, text, strlen(text)));
	close(fd);
}

struct container {
	const char *id, *root;
	char **hierarchies; /* of cgroup v1 */
};

static void enter_cgroup(const char *hierarchy, const char *id)
{
	static const char *const devices[] = {
		"c 1:3 rwm", "c 1:5 rwm", "c 1:7 rwm", "c 1:8 rwm",
		"c 1:9 rwm", "c 5:0 rwm", "c 5:2 rwm", "c 136:* rwm"
	};
	const char *path = joined(CGROUPS, hierarchy, id);

	MUST(mkdir(path, 0755));
	int fd = MUST(open(path, O_PATH));
	if (strcmp(hierarchy, "cpuset") == 0) {
		write_text(fd, "cpuset.cpus", getenv("FLOOR_CPUS") ?: "0");
		write_text(fd, "cpuset.mems", "0");
	} else if (strcmp(hierarchy, "devices") == 0) {
		write_text(fd, "devices.deny", "a");
		for (size_t i = 0; i < COUNT(devices); i++)
			write_text(fd, "devices.allow", devices[i]);
	}
	write_text(fd, "tasks", "0");
	close(fd);
}

static void raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };
	int fd = MUST(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));

	MUST(ioctl(fd, SIOCSIFFLAGS, &request));
}

static void mount_new(const char *type, const char *target, unsigned long flags)
{
	mkdir(target, 0755);
	MUST(mount(type, target, type, flags, NULL));
}

static void bind_if_there(const char *source, const char *target)
{
	if (mount(source, target, NULL, MS_BIND, NULL) == 0)
		MUST(mount(NULL, target, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL));
}

/* The tree of `paddock spec`, in the current directory. */
static void build_tree(const struct container *container)
{
	static const struct {
		const char *path;
		unsigned major, minor;
	} devices[] = { { "dev/null", 1, 3 },	{ "dev/zero", 1, 5 },	 { "dev/full", 1, 7 },
			{ "dev/random", 1, 8 }, { "dev/urandom", 1, 9 }, { "dev/tty", 5, 0 } };
	static const char *const read_only[] = { "proc/bus", "proc/fs", "proc/irq", "proc/sys" };
	static const char *const masked_files[] = { "proc/kcore", "proc/keys", "proc/timer_list" };
	static const char *const masked_directories[] = { "proc/acpi", "sys/firmware" };

	mount_new("proc", "proc", 0);
	mount_new("tmpfs", "dev", MS_NOSUID);
	mount_new("devpts", "dev/pts", MS_NOSUID | MS_NOEXEC);
	mount_new("tmpfs", "dev/shm", INERT);
	mount_new("mqueue", "dev/mqueue", INERT);
	mount_new("sysfs", "sys", INERT | MS_RDONLY);
	mount_new("tmpfs", "." CGROUPS, INERT);
	for (char **hierarchy = container->hierarchies; *hierarchy; hierarchy++) {
		char target[256];
		snprintf(target, sizeof(target), "." CGROUPS "/%s", *hierarchy);
		MUST(mkdir(target, 0755));
		bind_if_there(joined(CGROUPS, *hierarchy, container->id), target);
	}
	for (size_t i = 0; i < COUNT(devices); i++)
		MUST(mknod(devices[i].path, S_IFCHR | 0666,
			   makedev(devices[i].major, devices[i].minor)));
	for (size_t i = 0; i < COUNT(read_only); i++)
		bind_if_there(read_only[i], read_only[i]);
	for (size_t i = 0; i < COUNT(masked_files); i++)
		mount("dev/null", masked_files[i], NULL, MS_BIND, NULL);
	for (size_t i = 0; i < COUNT(masked_directories); i++)
		mount("tmpfs", masked_directories[i], "tmpfs", MS_RDONLY, NULL);
}

static int be_container(void *argument)
{
	const struct container *container = argument;
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (char **hierarchy = container->hierarchies; *hierarchy; hierarchy++)
		enter_cgroup(*hierarchy, container->id);
	raise_loopback();
	MUST(mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL));
	MUST(mount(container->root, container->root, NULL, MS_BIND | MS_REC, NULL));
	MUST(chdir(container->root));
	build_tree(container);
	MUST(syscall(SYS_pivot_root, ".", "."));
	MUST(umount2(".", MNT_DETACH));
	MUST(mount(NULL, "/", NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL));
	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
		;
	MUST(syscall(SYS_capset, &header, none));
	return MUST(execl("/bin/true", "true", NULL));
}

/* ID ROOT [HIERARCHY...]: runs /bin/true as the default bundle asks. */
static int run(char **arguments)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	struct container container = { arguments[0], arguments[1], arguments + 2 };
	int status;

	MUST(clone(be_container, stack + sizeof(stack),
		   CLONE_VM | CLONE_VFORK | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET |
			   CLONE_NEWIPC | CLONE_NEWUTS | SIGCHLD,
		   &container));
	MUST(wait(&status));
	for (char **hierarchy = container.hierarchies; *hierarchy; hierarchy++)
		MUST(rmdir(joined(CGROUPS, *hierarchy, container.id)));
	return status != 0;
}

/* COMMAND...: runs it under a Landlock ruleset and a seccomp filter that refuse nothing. */
static int confine(char **arguments)
{
	const struct landlock_ruleset_attr handled = { (LANDLOCK_ACCESS_FS_REFER << 1) - 1 };
	const struct landlock_path_beneath_attr all = { handled.handled_access_fs,
							MUST(open("/", O_PATH | O_CLOEXEC)) };
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	int fd = MUST(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0));
	MUST(syscall(SYS_landlock_add_rule, fd, LANDLOCK_RULE_PATH_BENEATH, &all, 0));
	MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	MUST(syscall(SYS_landlock_restrict_self, fd, 0));
	MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		     &(struct sock_fprog){ 1, &allow }));
	return MUST(execvp(arguments[0], arguments));
}

int main(int count, char **arguments)
{
	if (count > 3 && strcmp(arguments[1], "run") == 0)
		return run(arguments + 2);
	if (count > 2 && strcmp(arguments[1], "confine") == 0)
		return confine(arguments + 2);
	fputs("usage: floor run ID ROOT [HIERARCHY...] | confine COMMAND...\n", stderr);
	return 2;
}
