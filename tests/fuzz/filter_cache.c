/* However a cached filter is damaged, cut or lengthened, the profile gives the same program. */
#include <seccomp.h>

#include "base/fd.h"
#include "base/places.h"
#include "confine/filter.h"
#include "fuzz.h"

static struct arena lasting;
static struct seccomp_spec profile = { SCMP_ACT_ALLOW };
static struct filter sound;
static struct bytes entry;
static const char *path;

/* Root's runtime directory is the machine's. */
const char *__wrap_place_runtime(struct arena *arena);

const char *__wrap_place_runtime(struct arena *arena)
{
	return in_home(arena, "run");
}

static void make_entry(void)
{
	const char *cache = in_home(&lasting, "run/@filters");
	struct syscall_rule *rule = list_add(&lasting, &profile.syscalls);

	rule->action = SCMP_ACT_ERRNO(0);
	list_push(&lasting, &rule->names, "mount");
	assert(filter_prepare(&lasting, &profile, &sound) == 0);
	auto_closedir DIR *dir = opendir(cache);
	assert(dir);
	path = arena_printf(&lasting, "%s/%s", cache, dir_next(dir)->d_name);
	assert(file_read(&lasting, AT_FDCWD, path, JSON_SIZE_MAX, &entry) == 0);
}

/* The first byte changes the length. Each pair after it is a step forward, and bits to flip. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct filter filter;

	if (!path)
		make_entry();
	if (!size)
		return 0;
	uint8_t *damaged =
		memcpy(arena_alloc(&arena, entry.size + INT8_MAX), entry.data, entry.size);
	for (size_t i = 1, at = 0; i + 1 < size; i += 2)
		damaged[at = (at + data[i]) % entry.size] ^= data[i + 1];
	put_file(path, damaged, (size_t)((ssize_t)entry.size + (int8_t)data[0]));
	assert(filter_prepare(&arena, &profile, &filter) == 0);
	assert(filter.program.count == sound.program.count &&
	       memcmp(filter.program.items, sound.program.items,
		      sound.program.count * sizeof(struct sock_filter)) == 0);
	return 0;
}
