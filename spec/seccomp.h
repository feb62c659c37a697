/* The "linux.seccomp" object, in libseccomp's constants. */
#pragma once

#include "spec/value.h"

struct syscall_condition {
	uint32_t index; /* 0 to 5 */
	int comparison; /* SCMP_CMP_* */
	uint64_t value, value_two;
};

struct syscall_rule {
	string_list names;
	uint32_t action; /* SCMP_ACT_*; for ERRNO and TRACE, with 0 as the data */
	optional_u32 errno_ret;
	LIST(struct syscall_condition) args;
};

struct seccomp_spec {
	uint32_t default_action;
	optional_u32 default_errno_ret;
	string_list architectures; /* "SCMP_ARCH_X86_64" and the like, each known to the schema */
	optional_u32 flags;	   /* SECCOMP_FILTER_FLAG_* */
	const char *listener_path, *listener_metadata;
	LIST(struct syscall_rule) syscalls;
	bool forwards_calls; /* never from a config: the listener is paddock's, and is shared */
};
