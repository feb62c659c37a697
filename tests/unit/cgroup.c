/* What cgroup/ decides before it touches the system. */
#include "unit.h"

#include <linux/bpf.h>

#include "cgroup/properties.h"
#include "cgroup/unit.h"

static struct arena arena;

static struct resources parse(const char *json)
{
	char *text = arena_strdup(&arena, json);
	struct resources resources;

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	assert_succeeds(
		resources_parse(&arena, "test", (struct bytes){ text, strlen(text) }, &resources));
	return resources;
}

static int translate(const char *json, bool unified, setting_list *settings)
{
	struct resources resources = parse(json);

	*settings = (setting_list){ 0 };
	return settings_translate(&arena, &resources, unified, settings);
}

static const char *writes(const char *json, bool unified)
{
	string_list lines = { 0 };
	setting_list settings;

	assert_succeeds(translate(json, unified, &settings));
	list_each(setting, &settings)
		list_push(&arena, &lines,
			  arena_printf(&arena, "%s=%s", setting->file, setting->value));
	return text_join(&arena, &lines, "; ");
}

TEST(limits_become_the_files_of_each_version)
{
	/* clang-format off */
	static const char *const cases[][3] = {
		{ "{'cpu':{'shares':0},'blockIO':{'weight':0},'memory':{'limit':0,'disableOOMKiller':false}}",
		  "", "" },
		{ "{'memory':{'limit':100,'swap':150,'reservation':50}}",
		  "memory.memsw.limit_in_bytes=150; memory.limit_in_bytes=100; memory.soft_limit_in_bytes=50",
		  "memory.swap.max=50; memory.max=100; memory.low=50" },
		{ "{'memory':{'limit':100,'swap':100}}",
		  "memory.memsw.limit_in_bytes=100; memory.limit_in_bytes=100",
		  "memory.swap.max=0; memory.max=100" },
		{ "{'memory':{'limit':-1}}",
		  "memory.memsw.limit_in_bytes=-1; memory.limit_in_bytes=-1",
		  "memory.swap.max=max; memory.max=max" },
		{ "{'pids':{'limit':0}}", "pids.max=1", "pids.max=1" },
		{ "{'pids':{'limit':-1}}", "pids.max=max", "pids.max=max" },
		{ "{'cpu':{'shares':1024,'quota':5000,'period':20000,'burst':0,'cpus':'0'}}",
		  "cpu.shares=1024; cpu.cfs_period_us=20000; cpu.cfs_quota_us=5000; cpu.cfs_burst_us=0; cpuset.cpus=0",
		  "cpu.weight=100; cpu.max=5000 20000; cpu.max.burst=0; cpuset.cpus=0" },
		{ "{'cpu':{'period':20000}}", "cpu.cfs_period_us=20000", "cpu.max=max 20000" },
		{ "{'blockIO':{'weight':750,'throttleReadBpsDevice':[{'major':8,'minor':0,'rate':0}]}}",
		  "blkio.weight=750; blkio.throttle.read_bps_device=8:0 0",
		  "io.bfq.weight=750; io.max=8:0 rbps=max" },
		{ "{'hugepageLimits':[{'pageSize':'2MB','limit':0}]}",
		  "hugetlb.2MB.limit_in_bytes=0; hugetlb.2MB.rsvd.limit_in_bytes=0",
		  "hugetlb.2MB.max=0; hugetlb.2MB.rsvd.max=0" },
		{ "{'rdma':{'mlx5_1':{'hcaHandles':3}}}",
		  "rdma.max=mlx5_1 hca_handle=3", "rdma.max=mlx5_1 hca_handle=3" },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(writes(cases[i][0], false), cases[i][1]);
		assert_string_equal(writes(cases[i][0], true), cases[i][2]);
	}
}

TEST(unified_comes_last_and_a_line_at_a_time)
{
	assert_string_equal(
		writes("{'unified':{'pids.max':'9','io.max':'8:0 riops=2\\r\\n8:1 riops=3\\n'},"
		       "'pids':{'limit':5}}",
		       true),
		"pids.max=5; pids.max=9; io.max=8:0 riops=2; io.max=8:1 riops=3");
}

TEST(a_limit_that_cannot_be_expressed_is_refused)
{
	setting_list settings;

	assert_fails_with(translate("{'unified':{'memory.min':'1'}}", false, &settings),
			  "invalid configuration");
	assert_fails_with(translate("{'unified':{'../x/pids.max':'1'}}", true, &settings),
			  "../x/pids.max");
	assert_fails_with(translate("{'unified':{'..':'1'}}", true, &settings), "..");
	assert_succeeds(translate(arena_printf(&arena, "{'unified':{'a.b':'%065536d'}}", 1), true,
				  &settings));
	assert_fails_with(translate(arena_printf(&arena, "{'unified':{'a.b':'%065537d'}}", 1), true,
				    &settings),
			  "limit of 65536");
	assert_fails_with(translate("{'memory':{'swappiness':10}}", true, &settings), "swappiness");
	assert_fails_with(translate("{'memory':{'swap':10}}", true, &settings),
			  "without memory limit");
	assert_fails_with(translate("{'memory':{'limit':20,'swap':10}}", false, &settings),
			  ">= memory");
	assert_fails_with(translate("{'cpu':{'realtimeRuntime':10}}", true, &settings), "realtime");
	assert_fails_with(translate("{'cpu':{'shares':1}}", false, &settings),
			  "minimum allowed cpu-shares");
	assert_fails_with(translate("{'cpu':{'quota':999}}", true, &settings), "minimum of 1000");
	assert_fails_with(translate("{'network':{'classID':1}}", true, &settings), "classID");
}

TEST(pids_limit_zero_is_a_limit_only_from_oci_1_3)
{
	static const char *const versions[] = { "1.0.2-dev", "1.2.1", "1.3.0", "1.10.0" };

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		struct resources resources = parse("{'pids':{'limit':0}}");
		cgroup_interpret_resources(&(struct config){ .oci_version = versions[i] },
					   &resources);
		assert_int_equal(resources.pids.limit.is_set, i >= 2);
	}
}

TEST(cpu_weight_follows_the_curve_and_never_falls)
{
	static const uint64_t known[][2] = { { 2, 1 },	       { 3, 2 },      { 100, 17 },
					     { 512, 59 },      { 1024, 100 }, { 2048, 174 },
					     { 262144, 10000 } };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		assert_int_equal(settings_cpu_weight(known[i][0]), known[i][1]);
	for (uint64_t shares = 1; shares < 270000; shares += 7)
		assert_in_range(settings_cpu_weight(shares + 7), settings_cpu_weight(shares),
				10000);
}

static bool matches(int64_t pattern, int64_t number)
{
	return pattern == DEVICE_ANY || pattern == number;
}

static bool policy_allows(const struct device_policy *policy, const struct device_set *use)
{
	list_each(set, &policy->exceptions)
		if (set->type == use->type && matches(set->major, use->major) &&
		    matches(set->minor, use->minor) && set->access & use->access)
			return !policy->allow;
	return policy->allow;
}

static bool last_rule_allows(const struct resources *resources, const struct device_set *use)
{
	bool allowed = false;

	list_each(rule, &resources->devices)
		if ((*rule->type == 'a' || *rule->type == use->type) &&
		    matches(rule->major.value, use->major) &&
		    matches(rule->minor.value, use->minor) &&
		    strstr(rule->access, devices_access_text(use->access)))
			allowed = rule->allow;
	return allowed;
}

TEST(accepted_device_rules_mean_that_the_last_match_wins)
{
	static const char *const types[] = { "a", "b", "c" };
	static const int64_t numbers[] = { DEVICE_ANY, 20, 21 };
	unsigned accepted = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		struct resources resources = { 0 };
		struct device_policy policy;
		for (uint64_t count = random_below(&seed, 6); count--;)
			list_push(&arena, &resources.devices,
				  { random_below(&seed, 2),
				    types[random_below(&seed, 3)],
				    { numbers[random_below(&seed, 3)], true },
				    { numbers[random_below(&seed, 3)], true },
				    devices_access_text(1 + (unsigned)random_below(&seed, 7)) });
		if (devices_plan(&arena, &resources, &policy) < 0)
			continue;
		accepted++;
		for (unsigned n = 0; n < 16; n++) {
			struct device_set use = { "bc"[n & 1], 20 + (n >> 1 & 1), 20 + (n >> 2 & 1),
						  n & 8 ? BPF_DEVCG_ACC_READ
							: BPF_DEVCG_ACC_WRITE };
			assert_int_equal(policy_allows(&policy, &use),
					 last_rule_allows(&resources, &use));
		}
		assert_true(policy_allows(&policy,
					  &(struct device_set){ 'c', 1, 3, BPF_DEVCG_ACC_WRITE }));
	}
	assert_in_range(accepted, 2500, 4999);
}

static const char *show(const struct variant *value)
{
	string_list items = { 0 };

	if (*value->signature == 's')
		return value->text;
	if (!strchr("a(", *value->signature))
		return arena_printf(&arena, "%jd", (intmax_t)value->number);
	list_each(item, &value->items)
		list_push(&arena, &items, show(item));
	return arena_printf(&arena, "[%s]", text_join(&arena, &items, ","));
}

static const char *show_all(const property_list *properties)
{
	string_list lines = { 0 };

	list_each(property, properties)
		list_push(&arena, &lines,
			  arena_printf(&arena, "%s:%s=%s", property->name,
				       property->value.signature, show(&property->value)));
	return text_join(&arena, &lines, " ");
}

TEST(systemd_is_told_each_limit_that_it_would_overwrite)
{
	property_list properties = { 0 };
	setting_list settings;

	assert_succeeds(
		translate("{'memory':{'limit':1,'swap':-1},'cpu':{'quota':500000,'period':900000,"
			  "'cpus':'1,8-9'},'unified':{'memory.max':'2G','cpu.idle':'1'}}",
			  true, &settings));
	assert_succeeds(properties_add_settings(&arena, &properties, &settings));
	assert_string_equal(
		show_all(&properties),
		"MemoryMax:t=2147483648 MemorySwapMax:t=-1 CPUWeight:t=0 AllowedCPUs:ay=[2,3] "
		"CPUQuotaPeriodUSec:t=900000 CPUQuotaPerSecUSec:t=560000");
	assert_int_equal(properties_round_quota(500000, 900000), 504000);
}

static const char *annotate(const char *name, const char *text)
{
	property_list properties = { 0 };
	pair_list annotations = { 0 };

	list_push(&arena, &annotations,
		  { arena_printf(&arena, "org.systemd.property.%s", name), text });
	if (properties_add_annotations(&arena, &properties, &annotations) < 0)
		return error_message();
	return show_all(&properties);
}

TEST(annotations_give_unit_properties_in_gvariant_text)
{
	assert_string_equal(annotate("TimeoutStopUSec", "uint64 123"), "TimeoutStopUSec:t=123");
	assert_string_equal(annotate("TimeoutStopSec", " 1.5\r\n"), "TimeoutStopUSec:t=1500000");
	assert_string_equal(annotate("CollectMode", "'it\\'s'"), "CollectMode:s=it's");
	assert_string_equal(annotate("SendSIGHUP", "true"), "SendSIGHUP:b=1");
	assert_string_equal(annotate("After", "[\"a\", 'b']"), "After:as=[a,b]");
	assert_string_equal(annotate("After", "@as []"), "After:as=[]");
	assert_string_equal(annotate("Rules", "[('a', -2)]"), "Rules:a(si)=[[a,-2]]");
	assert_contains(annotate("CollectMode", "inactive"), "a string in quotes");
	assert_contains(annotate("Weight", "uint32 -1"), "fits its type");
	assert_contains(annotate("After", "['a', 1]"), "fits its type");
	assert_contains(annotate("RuntimeMaxSec", "'2'"), "number of seconds");
	assert_contains(annotate("Deep", "[[[[[[[[[[[[[[[[[[[[1"), "limit of 16");
	assert_contains(annotate("a-b", "1"), "names no property");
}

TEST(a_slice_lies_inside_each_of_its_prefixes)
{
	static const char *const invalid[] = { "",	   ".slice",	 "a",	    "a/b.slice",
					       "-a.slice", "a--b.slice", "a-.slice" };
	const char *path;

	assert_succeeds(unit_expand_slice(&arena, "a-b-c.slice", &path));
	assert_string_equal(path, "/a.slice/a-b.slice/a-b-c.slice");
	assert_succeeds(unit_expand_slice(&arena, "-.slice", &path));
	assert_string_equal(path, "");
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		assert_fails_with(unit_expand_slice(&arena, invalid[i], &path),
				  "invalid slice name");
}

TEST(a_controller_is_found_only_by_its_whole_name)
{
	assert_true(controllers_include("cpu,cpuacct", "cpuacct"));
	assert_true(controllers_include("name=systemd", "systemd"));
	assert_false(controllers_include("cpuset,cpuacct", "cpu"));
	assert_false(controllers_include("", "cpu"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(limits_become_the_files_of_each_version),
		cmocka_unit_test(unified_comes_last_and_a_line_at_a_time),
		cmocka_unit_test(a_limit_that_cannot_be_expressed_is_refused),
		cmocka_unit_test(pids_limit_zero_is_a_limit_only_from_oci_1_3),
		cmocka_unit_test(cpu_weight_follows_the_curve_and_never_falls),
		cmocka_unit_test(accepted_device_rules_mean_that_the_last_match_wins),
		cmocka_unit_test(systemd_is_told_each_limit_that_it_would_overwrite),
		cmocka_unit_test(annotations_give_unit_properties_in_gvariant_text),
		cmocka_unit_test(a_slice_lies_inside_each_of_its_prefixes),
		cmocka_unit_test(a_controller_is_found_only_by_its_whole_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
