#include "sandbox/policy/trust.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"
#include "spec/fields.h"

#define TRUST_FILE "trust.json"
#define TRUST_FORMAT_VERSION 1U

struct trust_record {
	uint32_t version;
	pair_list approved; /* a path to its content, which needs no hash and can be read back */
};

static const struct json_field record_fields[] = {
	{ "version", &json_u32, offsetof(struct trust_record, version), JSON_REQUIRED },
	{ "approved", &json_pairs, offsetof(struct trust_record, approved) },
	{ 0 },
};
static const struct json_type record_type = JSON_STRUCT(struct trust_record, record_fields);

static int read_record(struct arena *arena, struct trust_record *record)
{
	const struct json_reader reader = { .arena = arena };
	const char *directory = place_state(arena);
	const char *path = directory ? path_join(arena, directory, TRUST_FILE) : NULL;
	struct bytes text;

	if (!path || access(path, F_OK) < 0)
		return 0;
	auto_close int dir_fd = TRY(dir_open_private(directory));
	TRY(file_read(arena, dir_fd, TRUST_FILE, JSON_SIZE_MAX, &text));
	int r = json_decode(&reader, path, text, &record_type, record);
	if (r >= 0 && record->version != TRUST_FORMAT_VERSION)
		r = fail(ENOTSUP, "%s has format %u, and this paddock reads format %u", path,
			 record->version, TRUST_FORMAT_VERSION);
	return r < 0 ? fail_advise(r, "remove that file, and run paddock trust again") : 0;
}

int trust_check(struct arena *arena, const char *path, struct bytes content)
{
	struct trust_record record = { 0 };

	TRY(read_record(arena, &record));
	const char *approved = pair_lookup(&record.approved, path);
	return approved && strlen(approved) == content.size && text_equal(approved, content.data);
}

int trust_set(struct arena *arena, const char *path, const char *content)
{
	struct trust_record before = { 0 }, after = { .version = TRUST_FORMAT_VERSION };
	const char *directory = place_state(arena);

	if (!directory)
		return fail(ENOENT, "there is nowhere to keep approvals; to fix: set HOME");
	auto_close int dir_fd = TRY(dir_open_private(directory));
	if (flock(dir_fd, LOCK_EX) < 0)
		return fail_errno("lock %s", directory);
	TRY(read_record(arena, &before));
	list_each(entry, &before.approved)
		if (!text_equal(entry->key, path))
			list_push(arena, &after.approved, *entry);
	if (content)
		list_push(arena, &after.approved, { path, content });
	struct bytes text =
		json_format(arena, json_write(arena, &record_type, &after), JSON_INDENTED);
	if (text.size > JSON_SIZE_MAX)
		return fail(
			EFBIG,
			"the approved files together would be larger than the limit of %zu bytes; to fix: take some back with paddock trust --revoke",
			(size_t)JSON_SIZE_MAX);
	TRY(file_replace(dir_fd, TRUST_FILE, text.data, text.size, 0600));
	return pair_lookup(&before.approved, path) != NULL;
}

int trust_list(struct arena *arena, string_list *paths)
{
	struct trust_record record = { 0 };

	TRY(read_record(arena, &record));
	list_each(entry, &record.approved)
		list_push(arena, paths, entry->key);
	return 0;
}
