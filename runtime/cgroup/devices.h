/* Which devices a container may use: one policy, enforced by the v1 controller or by eBPF. */
#pragma once

#include "spec/resources.h"

#define DEVICE_ANY (-1)

struct device_set {
	char type; /* 'b' or 'c' */
	int64_t major, minor;
	unsigned access; /* BPF_DEVCG_ACC_* */
};

/* The only shape that the v1 controller has: a default, and exceptions to it. */
struct device_policy {
	bool allow;
	LIST(struct device_set) exceptions;
};

/* Starts from "deny", and applies the config's rules and then the standard devices. */
int devices_plan(struct arena *arena, const struct resources *resources,
		 struct device_policy *policy);

/* Letters of "rwm". */
const char *devices_access_text(unsigned access);

int devices_restrict_v1(struct arena *arena, const struct device_policy *policy,
			const char *directory);
int devices_restrict_v2(struct arena *arena, const struct device_policy *policy,
			const char *directory);

/* Takes paddock's filters off a cgroup that is to stay. Without the right to, there are none. */
void devices_release_v2(const char *directory);
