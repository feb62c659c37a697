/* The first byte chooses a control file, and the rest is its content. The report is JSON. */
#include "cgroup/control.h"
#include "cgroup/group.h"
#include "cgroup/stats.h"
#include "fuzz.h"

static const char *const files[] = {
	"cpu.stat",
	"cpu.pressure",
	"cpuset.cpus",
	"io.stat",
	"memory.max",
	"memory.stat",
	"cpuacct.usage_percpu",
	"blkio.throttle.io_serviced_recursive",
	"cgroup.procs",
	"pids.max",
	"memory.events",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const v1[] = { "cpu,cpuacct", "cpuset", "memory", "blkio", "pids" };
	auto_arena struct arena arena = { 0 };
	struct json *report = json_add_object(&arena, NULL, NULL);
	const char *directory = in_home(&arena, "");
	struct cgroup cgroup = { &arena };

	if (!size)
		return 0;
	const char *path = in_home(&arena, files[data[0] / 2 % ARRAY_SIZE(files)]);
	put_file(path, data + 1, size - 1);
	for (size_t i = 0; i < (data[0] % 2 ? ARRAY_SIZE(v1) : 1); i++)
		list_push(&arena, &cgroup.record.directories,
			  { data[0] % 2 ? v1[i] : "", directory });
	assert(cgroup_read_stats(&arena, &cgroup, report) == 0);
	/* The kernel repeats no key. */
	assert(json_parse(&arena, "report", json_format(&arena, report, JSON_ONE_LINE), JSON_STRICT,
			  &report) == 0 ||
	       strstr(error_message(), "duplicate key"));
	assert(control_list_members(&arena, directory, &(pid_list){ 0 }) == 0);
	cgroup_oom_kills(&cgroup);
	unlink(path);
	return 0;
}
