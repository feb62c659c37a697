#include "spec/features.h"

#include "spec/config.h"
#include "spec/tables.h"

static void add_names(struct arena *arena, struct json *parent, const char *key,
		      const struct json_name *names)
{
	struct json *array = json_add_array(arena, parent, key);

	for (; names->name; names++)
		json_add_string(arena, array, NULL, names->name);
}

static struct json *add_switch(struct arena *arena, struct json *parent, const char *key,
			       bool enabled)
{
	struct json *feature = json_add_object(arena, parent, key);

	json_add_bool(arena, feature, "enabled", enabled);
	return feature;
}

static void add_linux(struct arena *arena, struct json *platform)
{
	static const char *const cgroup_kinds[] = { "v1", "v2", "systemd", "systemdUser", "rdma" };
	const uint64_t every_capability = UINT64_MAX;

	add_names(arena, platform, "namespaces", namespace_names);
	json_attach(platform, "capabilities",
		    json_write(arena, &capability_set_type, &every_capability));

	struct json *cgroup = json_add_object(arena, platform, "cgroup");
	for (size_t i = 0; i < ARRAY_SIZE(cgroup_kinds); i++)
		json_add_bool(arena, cgroup, cgroup_kinds[i], true);

	struct json *seccomp = add_switch(arena, platform, "seccomp", true);
	add_names(arena, seccomp, "actions", seccomp_actions);
	add_names(arena, seccomp, "operators", seccomp_operators);
	add_names(arena, seccomp, "archs", seccomp_architectures);
	add_names(arena, seccomp, "knownFlags", seccomp_flags);
	add_names(arena, seccomp, "supportedFlags", seccomp_flags);

	struct json *memory_policy = json_add_object(arena, platform, "memoryPolicy");
	add_names(arena, memory_policy, "modes", memory_policy_modes);
	add_names(arena, memory_policy, "flags", memory_policy_flags);

	add_switch(arena, platform, "apparmor", true);
	add_switch(arena, platform, "selinux", true);
	add_switch(arena, platform, "intelRdt", false);
	add_switch(arena, json_add_object(arena, platform, "mountExtensions"), "idmap", true);
	add_switch(arena, platform, "netDevices", true);
}

struct json *features_describe(struct arena *arena, const string_list *mount_options,
			       const string_list *unsafe_annotations)
{
	struct json *features = json_add_object(arena, NULL, NULL);

	json_add_string(arena, features, "ociVersionMin", "1.0.0");
	json_add_string(arena, features, "ociVersionMax", OCI_VERSION);
	struct json *hooks = json_add_array(arena, features, "hooks");
	for (enum hook_kind kind = 0; kind < HOOK_KINDS; kind++)
		json_add_string(arena, hooks, NULL, hook_kind_name(kind));
	json_add_strings(arena, features, "mountOptions", mount_options);
	add_linux(arena, json_add_object(arena, features, "linux"));
	json_add_string(arena, json_add_object(arena, features, "annotations"),
			"run.paddock.version", PADDOCK_VERSION);
	json_add_strings(arena, features, "potentiallyUnsafeConfigAnnotations", unsafe_annotations);
	return features;
}
