/* The "process" object, of config.json or of `exec --process`. */
#pragma once

#include "base/file.h"
#include "spec/value.h"

struct user_spec {
	uint32_t uid, gid; /* never (uint32_t)-1 */
	optional_u32 umask;
	LIST(uint32_t) additional_gids;
};

/* Bit N is capability N. A name that libcap does not know is left out, with a warning. */
struct capability_sets {
	uint64_t bounding, permitted, effective, inheritable, ambient;
};

struct rlimit_spec {
	int resource; /* RLIMIT_*, each at most once */
	uint64_t soft, hard;
};

struct console_size {
	uint32_t height, width;
};

struct scheduler_spec {
	int policy; /* SCHED_* */
	int32_t nice, priority;
	unsigned flags; /* SCHED_FLAG_* */
	uint64_t runtime, deadline, period;
};

struct io_priority {
	int io_class; /* IOPRIO_CLASS_* */
	int32_t priority;
};

struct cpu_affinity {
	const char *initial, *final; /* for number_set_parse(); NULL if absent or empty */
};

struct process_spec {
	bool terminal;
	struct console_size *console_size;
	struct user_spec user;
	string_list args; /* not empty */
	string_list env;  /* each is NAME=VALUE */
	const char *cwd;  /* absolute */
	struct capability_sets *capabilities;
	LIST(struct rlimit_spec) rlimits;
	bool no_new_privileges;
	const char *apparmor_profile, *selinux_label; /* NULL if absent or empty */
	optional_i32 oom_score_adj;
	struct scheduler_spec *scheduler;
	struct io_priority *io_priority;
	struct cpu_affinity exec_cpu_affinity;
};

int process_spec_parse(struct arena *arena, const char *name, struct bytes text,
		       struct process_spec *process);

/* The checks of process_spec_parse(), for a process put together from the command line. */
int process_spec_validate(const struct process_spec *process);

/* Whether the process or a program that it runs can hold any of these. It may be NULL. */
bool process_may_hold(const struct process_spec *process, uint64_t capabilities);

/* As config.json spells it: "RLIMIT_NOFILE". */
const char *rlimit_name(int resource);

/* The number of a name such as "CAP_CHOWN", or -1. */
int capability_number(const char *name);

/* In a list of NAME=VALUE: the last value of `name`, or NULL; and setting it. */
const char *env_lookup(const string_list *env, const char *name);
void env_set(struct arena *arena, string_list *env, const char *name, const char *value);
