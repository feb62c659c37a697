#include "cgroup/devices.h"

#include <inttypes.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "cgroup/control.h"

#define ACCESS_ALL (BPF_DEVCG_ACC_MKNOD | BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE)
#define DEVICE_RULES_MAX 4096
#define FILTER_NAME "paddock_devices"
#define ATTACHED_FILTERS_MAX 64 /* the kernel's */

static const struct device_set standard_devices[] = {
	{ 'c', DEVICE_ANY, DEVICE_ANY, BPF_DEVCG_ACC_MKNOD },
	{ 'b', DEVICE_ANY, DEVICE_ANY, BPF_DEVCG_ACC_MKNOD },
	{ 'c', 1, 3, ACCESS_ALL },	      /* null */
	{ 'c', 1, 5, ACCESS_ALL },	      /* zero */
	{ 'c', 1, 7, ACCESS_ALL },	      /* full */
	{ 'c', 1, 8, ACCESS_ALL },	      /* random */
	{ 'c', 1, 9, ACCESS_ALL },	      /* urandom */
	{ 'c', 5, 0, ACCESS_ALL },	      /* tty */
	{ 'c', 5, 2, ACCESS_ALL },	      /* ptmx */
	{ 'c', 136, DEVICE_ANY, ACCESS_ALL }, /* pts */
	{ 'c', 10, 200, ACCESS_ALL },	      /* net/tun */
};

const char *devices_access_text(unsigned access)
{
	static const char *const texts[] = { "", "m", "r", "rm", "w", "wm", "rw", "rwm" };

	return texts[access & ACCESS_ALL];
}

static const char *number_text(struct arena *arena, int64_t number)
{
	return number == DEVICE_ANY ? "*" : arena_printf(arena, "%" PRId64, number);
}

static const char *set_text(struct arena *arena, const struct device_set *set)
{
	return arena_printf(arena, "%c %s:%s %s", set->type, number_text(arena, set->major),
			    number_text(arena, set->minor), devices_access_text(set->access));
}

static bool number_covers(int64_t wide, int64_t narrow)
{
	return wide == DEVICE_ANY || wide == narrow;
}

static bool covers(const struct device_set *wide, const struct device_set *narrow)
{
	return wide->type == narrow->type && number_covers(wide->major, narrow->major) &&
	       number_covers(wide->minor, narrow->minor);
}

static bool overlap(const struct device_set *a, const struct device_set *b)
{
	return a->type == b->type && (a->access & b->access) &&
	       (number_covers(a->major, b->major) || b->major == DEVICE_ANY) &&
	       (number_covers(a->minor, b->minor) || b->minor == DEVICE_ANY);
}

static int apply_set(struct arena *arena, struct device_policy *policy, bool allow,
		     const struct device_set *set)
{
	if (allow != policy->allow) {
		list_each(exception, &policy->exceptions) {
			if (covers(exception, set) && covers(set, exception)) {
				exception->access |= set->access;
				return 0;
			}
		}
		list_push(arena, &policy->exceptions, *set);
		return 0;
	}
	list_each(exception, &policy->exceptions) {
		if (covers(set, exception))
			exception->access &= ~set->access;
		else if (overlap(set, exception))
			return fail(
				ENOTSUP,
				"device rule \"%s\" cannot make a hole in the earlier rule \"%s\"",
				set_text(arena, set), set_text(arena, exception));
	}
	return 0;
}

static int apply_rule(struct arena *arena, struct device_policy *policy,
		      const struct device_rule *rule)
{
	const char *letters = rule->access && *rule->access ? rule->access : "rwm";
	bool any_type = !rule->type || !*rule->type || *rule->type == 'a';
	struct device_set set = {
		.major = rule->major.is_set ? rule->major.value : DEVICE_ANY,
		.minor = rule->minor.is_set ? rule->minor.value : DEVICE_ANY,
		.access = (strchr(letters, 'r') ? BPF_DEVCG_ACC_READ : 0U) |
			  (strchr(letters, 'w') ? BPF_DEVCG_ACC_WRITE : 0U) |
			  (strchr(letters, 'm') ? BPF_DEVCG_ACC_MKNOD : 0U),
	};

	if (set.major < DEVICE_ANY || set.major > INT32_MAX || set.minor < DEVICE_ANY ||
	    set.minor > INT32_MAX)
		return fail(ERANGE, "device rule %" PRId64 ":%" PRId64 " names no possible device",
			    set.major, set.minor);
	if (any_type && set.major == DEVICE_ANY && set.minor == DEVICE_ANY &&
	    set.access == ACCESS_ALL) {
		*policy = (struct device_policy){ .allow = rule->allow };
		return 0;
	}
	for (const char *type = any_type ? "bc" : rule->type; *type; type++) {
		set.type = *type;
		TRY(apply_set(arena, policy, rule->allow, &set));
	}
	return 0;
}

int devices_plan(struct arena *arena, const struct resources *resources,
		 struct device_policy *policy)
{
	*policy = (struct device_policy){ 0 };
	TRY(limit_check("device rules", resources->devices.count, DEVICE_RULES_MAX));
	list_each(rule, &resources->devices)
		TRY(apply_rule(arena, policy, rule));
	for (size_t i = 0; i < ARRAY_SIZE(standard_devices); i++)
		TRY(apply_set(arena, policy, true, &standard_devices[i]));

	size_t kept = 0;
	list_each(exception, &policy->exceptions)
		if (exception->access)
			policy->exceptions.items[kept++] = *exception;
	policy->exceptions.count = kept;
	return 0;
}

int devices_restrict_v1(struct arena *arena, const struct device_policy *policy,
			const char *directory)
{
	const char *path =
		arena_printf(arena, "%s/devices.%s", directory, policy->allow ? "deny" : "allow");

	/* A cgroup starts with all that its parent allows, and can be given no more. */
	if (!policy->allow)
		TRY(control_write(arena, directory, "devices.deny", "a"));
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("open %s", path);
	list_each(exception, &policy->exceptions) {
		const char *line = set_text(arena, exception);
		if (write(fd, line, strlen(line)) < 0)
			return fail_errno("write \"%s\" to %s", line, path);
	}
	return 0;
}

/*
 * The filter's registers. Each exception loads what it compares afresh: the verifier then knows
 * the same at the start of each, and checks it once rather than once for every way there.
 */
enum {
	RESULT = BPF_REG_0,
	REQUEST = BPF_REG_1, /* struct bpf_cgroup_dev_ctx */
	FIELD = BPF_REG_2,
};

typedef LIST(struct bpf_insn) filter;

static void emit(struct arena *arena, filter *program, uint8_t code, uint8_t target,
		 int32_t operand)
{
	list_push(arena, program, { .code = code, .dst_reg = target & 0xFU, .imm = operand });
}

static void emit_load(struct arena *arena, filter *program, int16_t offset)
{
	list_push(arena, program, { BPF_LDX | BPF_MEM | BPF_W, FIELD, REQUEST, offset });
}

static void emit_return(struct arena *arena, filter *program, bool allow)
{
	emit(arena, program, BPF_ALU64 | BPF_MOV | BPF_K, RESULT, allow);
	emit(arena, program, BPF_JMP | BPF_EXIT, 0, 0);
}

static void emit_number_test(struct arena *arena, filter *program, int16_t offset, int64_t number)
{
	if (number == DEVICE_ANY)
		return;
	emit_load(arena, program, offset);
	emit(arena, program, BPF_JMP | BPF_JNE | BPF_K, FIELD, (int32_t)number);
}

/* A grant must hold every access asked for; a denial needs only one of them. */
static void emit_exception(struct arena *arena, filter *program, const struct device_set *set,
			   bool allow)
{
	int32_t type = set->type == 'b' ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR;
	int32_t access = (int32_t)(allow ? ~set->access & ACCESS_ALL : set->access) << 16;
	size_t first = program->count;

	emit_number_test(arena, program, offsetof(struct bpf_cgroup_dev_ctx, minor), set->minor);
	emit_number_test(arena, program, offsetof(struct bpf_cgroup_dev_ctx, major), set->major);
	emit_load(arena, program, offsetof(struct bpf_cgroup_dev_ctx, access_type));
	emit(arena, program, BPF_ALU | BPF_AND | BPF_K, FIELD, access | 0xFFFF);
	if (!allow) {
		emit(arena, program, BPF_JMP | BPF_JLE | BPF_K, FIELD, 0xFFFF);
		emit(arena, program, BPF_ALU | BPF_AND | BPF_K, FIELD, 0xFFFF);
	}
	emit(arena, program, BPF_JMP | BPF_JNE | BPF_K, FIELD, type);
	/* Every test that fails goes on to the next exception, past this one's verdict. */
	for (size_t i = first; i < program->count; i++)
		if (BPF_CLASS(program->items[i].code) == BPF_JMP)
			program->items[i].off = (int16_t)(program->count - i + 1);
	emit_return(arena, program, allow);
}

static int call_bpf(enum bpf_cmd command, union bpf_attr *request)
{
	return (int)syscall(SYS_bpf, command, request, sizeof(*request));
}

/* The kernel wants every unused byte zero, which an initialiser of a union does not promise. */
static const union bpf_attr no_request;

static int change_attachment(enum bpf_cmd command, int directory_fd, int program_fd)
{
	union bpf_attr request = no_request;

	request.target_fd = (uint32_t)directory_fd;
	request.attach_bpf_fd = (uint32_t)program_fd;
	request.attach_type = BPF_CGROUP_DEVICE;
	/* A filter that is added below can then only narrow this one. */
	request.attach_flags = command == BPF_PROG_ATTACH ? BPF_F_ALLOW_MULTI : 0;
	return call_bpf(command, &request);
}

int devices_restrict_v2(struct arena *arena, const struct device_policy *policy,
			const char *directory)
{
	union bpf_attr request = no_request;
	filter program = { 0 };

	list_each(exception, &policy->exceptions)
		emit_exception(arena, &program, exception, !policy->allow);
	emit_return(arena, &program, policy->allow);

	request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
	request.insns = (uintptr_t)program.items;
	request.insn_cnt = (uint32_t)program.count;
	request.license = (uintptr_t) "Apache-2.0";
	memcpy(request.prog_name, FILTER_NAME, sizeof(FILTER_NAME));
	auto_close int program_fd = call_bpf(BPF_PROG_LOAD, &request);
	if (program_fd < 0)
		return fail_errno("load the device filter");
	auto_close int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory_fd < 0 || change_attachment(BPF_PROG_ATTACH, directory_fd, program_fd) < 0)
		return fail_errno("attach the device filter to %s", directory);
	return 0;
}

static void detach_if_ours(int directory_fd, uint32_t id)
{
	union bpf_attr request = no_request;
	struct bpf_prog_info info = { 0 };

	request.prog_id = id;
	auto_close int program_fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &request);
	request.info.bpf_fd = (uint32_t)program_fd;
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	if (call_bpf(BPF_OBJ_GET_INFO_BY_FD, &request) == 0 && text_equal(info.name, FILTER_NAME))
		change_attachment(BPF_PROG_DETACH, directory_fd, program_fd);
}

void devices_release_v2(const char *directory)
{
	auto_close int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	union bpf_attr request = no_request;
	uint32_t ids[ATTACHED_FILTERS_MAX] = { 0 };

	request.query.target_fd = (uint32_t)directory_fd;
	request.query.attach_type = BPF_CGROUP_DEVICE;
	request.query.prog_ids = (uintptr_t)ids;
	request.query.prog_cnt = ARRAY_SIZE(ids);
	if (call_bpf(BPF_PROG_QUERY, &request) == 0)
		for (uint32_t i = 0; i < request.query.prog_cnt; i++)
			detach_if_ours(directory_fd, ids[i]);
}
