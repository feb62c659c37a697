/* The cache of compiled filters, and loading one. */
#include "confine/filter.h"

#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "confine/compact.h"

#define CACHE_FORMAT "paddock filter 1 " PADDOCK_VERSION
#define CACHE_ENTRIES_MAX 256

/*
 * An entry is the program, its checksum, and the whole key: every field that the program depends
 * on. The key's hash only names the file, so a collision costs time and nothing else.
 */
struct key {
	char *bytes; /* NULL while only the size is measured */
	size_t size;
};

static void put(struct key *key, const void *bytes, size_t size)
{
	if (key->bytes)
		memcpy(key->bytes + key->size, bytes, size);
	key->size += size;
}

static void put_number(struct key *key, uint64_t number)
{
	put(key, &number, sizeof(number));
}

static void put_names(struct key *key, const string_list *names)
{
	put_number(key, names->count);
	list_each(name, names)
		put(key, *name, strlen(*name) + 1);
}

static void put_action(struct key *key, uint32_t action, optional_u32 errno_ret)
{
	put_number(key, action);
	put_number(key, errno_ret.is_set ? errno_ret.value : UINT64_MAX);
}

static void put_profile(struct key *key, const struct seccomp_spec *profile)
{
	put(key, CACHE_FORMAT, sizeof(CACHE_FORMAT));
	put(key, seccomp_version(), sizeof(struct scmp_version));
	put_number(key, seccomp_arch_native());
	put_action(key, profile->default_action, profile->default_errno_ret);
	put_names(key, &profile->architectures);
	list_each(rule, &profile->syscalls) {
		put_names(key, &rule->names);
		put_action(key, rule->action, rule->errno_ret);
		put_number(key, rule->args.count);
		list_each(condition, &rule->args) {
			put_number(key, condition->index);
			put_number(key, (uint64_t)condition->comparison);
			put_number(key, condition->value);
			put_number(key, condition->value_two);
		}
	}
}

static struct key make_key(struct arena *arena, const struct seccomp_spec *profile)
{
	struct key key = { 0 };

	put_profile(&key, profile);
	key = (struct key){ .bytes = arena_alloc(arena, key.size) };
	put_profile(&key, profile);
	return key;
}

static bool read_entry(struct arena *arena, int cache_fd, const char *name, const struct key *key,
		       bpf_program *program)
{
	const size_t trailer = sizeof(uint64_t) + key->size;
	struct bytes entry;

	if (file_read(arena, cache_fd, name, BPF_MAXINSNS * sizeof(struct sock_filter) + trailer,
		      &entry) < 0 ||
	    entry.size <= trailer)
		return false;
	size_t size = entry.size - trailer;
	uint64_t checksum = XXH3_64bits(entry.data, size);
	if (memcmp(entry.data + size, &checksum, sizeof(checksum)) != 0 ||
	    memcmp(entry.data + size + sizeof(checksum), key->bytes, key->size) != 0)
		return false;
	*program = (bpf_program){ .items = (void *)entry.data,
				  .count = size / sizeof(struct sock_filter) };
	return true;
}

/* Hosts have a handful of profiles. One that generates them keeps only its newest. */
static void make_room(int cache_fd)
{
	auto_closedir DIR *dir = dir_list(cache_fd);
	size_t count = 0;

	for (struct dirent *entry; dir && (entry = dir_next(dir));)
		if (++count >= CACHE_ENTRIES_MAX)
			unlinkat(cache_fd, entry->d_name, 0);
}

static int write_entry(struct arena *arena, int cache_fd, const char *name, const struct key *key,
		       const bpf_program *program)
{
	size_t size = program->count * sizeof(struct sock_filter);
	struct key entry = { .bytes = arena_alloc(arena, size + sizeof(uint64_t) + key->size) };

	put(&entry, program->items, size);
	put_number(&entry, XXH3_64bits(program->items, size));
	put(&entry, key->bytes, key->size);
	make_room(cache_fd);
	return file_replace(cache_fd, name, entry.bytes, entry.size, 0600);
}

static bool refuses_by_default(const struct seccomp_spec *profile)
{
	return profile->default_action != SCMP_ACT_ALLOW &&
	       profile->default_action != SCMP_ACT_LOG &&
	       profile->default_action != SCMP_ACT_TRACE(0);
}

static unsigned load_flags(const struct seccomp_spec *profile)
{
	/* As in runc, a profile that names no flags does not pay for the kernel's mitigations. */
	unsigned flags =
		profile->flags.is_set ? profile->flags.value : SECCOMP_FILTER_FLAG_SPEC_ALLOW;

	flags &= ~(unsigned)SECCOMP_FILTER_FLAG_TSYNC; /* there is one thread */
	list_each(rule, &profile->syscalls)
		if (rule->action == SCMP_ACT_NOTIFY)
			return flags | SECCOMP_FILTER_FLAG_NEW_LISTENER;
	return flags & ~(unsigned)SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
}

static int open_cache(struct arena *arena)
{
	const char *parent = place_runtime(arena);

	close(TRY(
		dir_open_private(parent))); /* or its owner could link the cache to any directory */
	/* No container id has an "@", so this cannot be a container's directory. */
	return dir_open_private(path_join(arena, parent, "@filters"));
}

int filter_prepare(struct arena *arena, const struct seccomp_spec *profile, struct filter *filter)
{
	const struct key key = make_key(arena, profile);
	const char *name = arena_printf(arena, "%016llx",
					(unsigned long long)XXH3_64bits(key.bytes, key.size));
	bpf_program original;

	filter->flags = load_flags(profile);
	log_debug("seccomp filter flags: %u", filter->flags);
	if (filter_has_listener(filter) && !profile->listener_path)
		return fail(EINVAL, "SCMP_ACT_NOTIFY needs a listenerPath");
	auto_close int cache_fd = open_cache(arena);
	if (cache_fd >= 0 && read_entry(arena, cache_fd, name, &key, &filter->program))
		return 0;

	TRY(filter_compile(arena, profile, &original));
	TRY(filter_compact(arena, &original, refuses_by_default(profile), &filter->program));
	if (cache_fd < 0 || write_entry(arena, cache_fd, name, &key, &filter->program) < 0)
		log_debug("seccomp: the filter is not cached: %s", error_message());
	return 0;
}

bool filter_has_listener(const struct filter *filter)
{
	return filter->flags & SECCOMP_FILTER_FLAG_NEW_LISTENER;
}

int filter_load(const struct filter *filter)
{
	struct sock_fprog program = { (unsigned short)filter->program.count,
				      filter->program.items };

	if (program.len == 0)
		return 0;
	long r = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, filter->flags, &program);
	return r < 0 ? fail_errno("load the filter") : (int)r;
}
