/*
 * A systemd unit's properties. systemd rewrites a cgroup from these whenever it reloads, so it is
 * told every limit that it knows. Nothing here touches the system.
 */
#pragma once

#include "cgroup/devices.h"
#include "cgroup/settings.h"
#include "cgroup/variant.h"

struct property {
	const char *name;
	struct variant value;
};

typedef LIST(struct property) property_list;

void properties_add_flag(struct arena *arena, property_list *properties, const char *name, bool on);
void properties_add_text(struct arena *arena, property_list *properties, const char *name,
			 const char *text);
void properties_add_process(struct arena *arena, property_list *properties, pid_t pid);

int properties_add_settings(struct arena *arena, property_list *properties,
			    const setting_list *settings);
int properties_add_devices(struct arena *arena, property_list *properties,
			   const struct device_policy *policy);

/* Those that org.systemd.property.NAME annotations give. */
int properties_add_annotations(struct arena *arena, property_list *properties,
			       const pair_list *annotations);

/* The quota that systemd will keep: a whole percentage of the period, which may be 0 for unset. */
int64_t properties_round_quota(int64_t quota, uint64_t period);

/* systemd holds "idle" as one value of the weight, so a weight given beside it is dropped. */
void properties_prefer_idle(setting_list *settings);
