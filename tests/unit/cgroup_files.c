/* What cgroup/ reads and writes on cgroup v2, with an ordinary directory in the cgroup's place. */
#include "cgroup/group.h"
#include "cgroup/stats.h"
#include "workspace.h"

static struct cgroup *unified(void)
{
	struct cgroup_record record = { 0 };

	list_push(&fixture.arena, &record.directories, { "", format("%s/ws", fixture.top) });
	return cgroup_load(&fixture.arena, &record);
}

/* `text` has ' for each double quote. */
static struct bytes quoted(const char *text)
{
	char *copy = format("%s", text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	return (struct bytes){ copy, strlen(copy) };
}

static int update(const char *json)
{
	struct resources resources;

	assert_succeeds(resources_parse(&fixture.arena, "test", quoted(json), &resources));
	return cgroup_update(unified(), &resources);
}

/* Unlike a control file, this one keeps the end of a longer value. */
static const char *content(const char *file)
{
	struct bytes text;

	assert_succeeds(file_read(&fixture.arena, AT_FDCWD, file, 100, &text));
	return text.data;
}

static void assert_reported(const char *place, const char *expected)
{
	struct json *value = json_add_object(&fixture.arena, NULL, NULL);
	string_list keys = text_split(&fixture.arena, place, ".");

	assert_succeeds(cgroup_read_stats(&fixture.arena, unified(), value));
	list_each(key, &keys)
		assert_non_null(value = json_get(value, *key));
	assert_string_equal(json_format(&fixture.arena, value, JSON_ONE_LINE).data,
			    format("%s\n", quoted(expected).data));
}

TEST(times_are_reported_in_nanoseconds_and_pressure_by_kind)
{
	put("cpu.stat", "usage_usec 30\nuser_usec 20\nsystem_usec 10\n");
	put("cpu.pressure", "some avg10=1.50 total=7\nfull avg10=0.00 total=2\n");
	assert_reported("cpu.usage", "{'total':30000,'kernel':10000,'user':20000}");
	assert_reported("cpu.psi",
			"{'some':{'avg10':1.50,'total':7},'full':{'avg10':0.00,'total':2}}");
}

TEST(reported_swap_includes_memory_and_stays_unlimited_if_either_is)
{
	put("memory.current", "100\n");
	put("memory.swap.current", "20\n");
	put("memory.max", "4096\n");
	put("memory.swap.max", "max\n");
	assert_reported("memory.swap", "{'limit':18446744073709551615,'usage':120}");
}

TEST(transfers_are_reported_by_device_and_direction_without_discards)
{
	put("io.stat", "259:16 rbytes=512 wbytes=1024 rios=1 wios=2 dbytes=9 dios=9\n");
	assert_reported("blkio.ioServiceBytesRecursive",
			"[{'major':259,'minor':16,'op':'Read','value':512},"
			"{'major':259,'minor':16,'op':'Write','value':1024}]");
	assert_reported("blkio.ioServicedRecursive",
			"[{'major':259,'minor':16,'op':'Read','value':1},"
			"{'major':259,'minor':16,'op':'Write','value':2}]");
}

TEST(huge_pages_are_reported_by_size_without_reservations)
{
	put("hugetlb.2MB.current", "2097152\n");
	put("hugetlb.2MB.rsvd.current", "4194304\n");
	put("hugetlb.2MB.events", "max 3\n");
	assert_reported("hugetlb", "{'2MB':{'usage':2097152,'failcnt':3}}");
}

TEST(one_half_of_cpu_max_is_updated_without_the_other)
{
	put("cpu.max", "max 20000");
	assert_succeeds(update("{'cpu':{'period':30000}}"));
	assert_string_equal(content("cpu.max"), "max 30000");
	assert_succeeds(update("{'cpu':{'quota':5000}}"));
	assert_string_equal(content("cpu.max"), "5000 30000");
	assert_succeeds(update("{'cpu':{'period':40000}}"));
	assert_string_equal(content("cpu.max"), "5000 40000");
}

TEST(swap_alone_is_measured_from_the_limit_in_force)
{
	put("memory.max", "1000");
	make("memory.swap.max");
	assert_succeeds(update("{'memory':{'swap':1500}}"));
	assert_string_equal(content("memory.swap.max"), "500");
	put("memory.max", "max");
	assert_fails_with(update("{'memory':{'swap':1500}}"), "without memory limit");
}

TEST(a_limit_below_the_usage_is_refused_if_a_check_is_asked_for)
{
	put("memory.current", "2000\n");
	put("memory.max", "9000");
	assert_fails_with(update("{'memory':{'limit':2000,'checkBeforeUpdate':true}}"),
			  "rejecting memory limit 2000 <= usage 2000");
	assert_string_equal(content("memory.max"), "9000");
	assert_succeeds(update("{'memory':{'limit':2001,'checkBeforeUpdate':true}}"));
	assert_succeeds(update("{'memory':{'limit':1000}}"));
	assert_string_equal(content("memory.max"), "1000");
}

TEST(a_missing_file_is_blamed_on_delegation_or_on_the_kernel)
{
	put("cgroup.controllers", "cpu memory\n");
	assert_fails_with(update("{'pids':{'limit':5}}"), "controller \"pids\" not available");
	assert_fails_with(update("{'unified':{'memory.later':'1'}}"),
			  "this kernel has no such file");
}

TEST(without_bfq_a_weight_goes_to_io_weight_on_its_scale)
{
	make("io.weight");
	assert_succeeds(update("{'blockIO':{'weight':1000}}"));
	assert_contains(content("io.weight"), "10000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORKSPACE_TEST(times_are_reported_in_nanoseconds_and_pressure_by_kind),
		WORKSPACE_TEST(reported_swap_includes_memory_and_stays_unlimited_if_either_is),
		WORKSPACE_TEST(transfers_are_reported_by_device_and_direction_without_discards),
		WORKSPACE_TEST(huge_pages_are_reported_by_size_without_reservations),
		WORKSPACE_TEST(one_half_of_cpu_max_is_updated_without_the_other),
		WORKSPACE_TEST(swap_alone_is_measured_from_the_limit_in_force),
		WORKSPACE_TEST(a_limit_below_the_usage_is_refused_if_a_check_is_asked_for),
		WORKSPACE_TEST(a_missing_file_is_blamed_on_delegation_or_on_the_kernel),
		WORKSPACE_TEST(without_bfq_a_weight_goes_to_io_weight_on_its_scale),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
