#include "rootfs/options.h"

#include "base/error.h"
#include "base/libmount.h"
#include "base/text.h"

#define PROPAGATION_FLAGS (MS_SHARED | MS_SLAVE | MS_PRIVATE | MS_UNBINDABLE)

static const struct attribute {
	unsigned long flag;
	uint64_t attribute;
	bool is_atime;
} attributes[] = {
	{ MS_RDONLY, MOUNT_ATTR_RDONLY },
	{ MS_NOSUID, MOUNT_ATTR_NOSUID },
	{ MS_NODEV, MOUNT_ATTR_NODEV },
	{ MS_NOEXEC, MOUNT_ATTR_NOEXEC },
	{ MS_NOSYMFOLLOW, MOUNT_ATTR_NOSYMFOLLOW },
	{ MS_NODIRATIME, MOUNT_ATTR_NODIRATIME },
	{ MS_NOATIME, MOUNT_ATTR_NOATIME, true },
	{ MS_RELATIME, MOUNT_ATTR_RELATIME, true },
	{ MS_STRICTATIME, MOUNT_ATTR_STRICTATIME, true },
};

/* Options of the OCI specification that mount(8) does not have. */
static const struct {
	const char *name;
	size_t offset;
} switches[] = {
	{ "tmpcopyup", offsetof(struct mount_options, copy_up) },
	{ "idmap", offsetof(struct mount_options, map_ids) },
	{ "ridmap", offsetof(struct mount_options, map_ids_recursive) },
};

static const struct libmnt_optmap *find_flag(const char *name)
{
	for (const struct libmnt_optmap *entry = libmount.mnt_get_builtin_optmap(MNT_LINUX_MAP);
	     entry->name; entry++)
		if (text_equal(entry->name, name) && entry->id != MS_MOVE)
			return entry;
	return NULL;
}

static const struct attribute *find_attribute(const struct libmnt_optmap *flag)
{
	for (size_t i = 0; flag && i < ARRAY_SIZE(attributes); i++)
		if (attributes[i].flag == (unsigned long)flag->id)
			return &attributes[i];
	return NULL;
}

/* Whether the flag is an attribute of mounts. */
static bool change_attribute(struct mount_attr *change, const struct libmnt_optmap *flag)
{
	const struct attribute *own = find_attribute(flag);
	if (!own)
		return false;

	bool on = !(flag->mask & MNT_INVERT);
	if (own->is_atime) { /* one of three modes, not a bit */
		uint64_t opposite =
			own->flag == MS_RELATIME ? MOUNT_ATTR_STRICTATIME : MOUNT_ATTR_RELATIME;
		change->attr_clr |= MOUNT_ATTR__ATIME;
		change->attr_set &= ~(uint64_t)MOUNT_ATTR__ATIME;
		change->attr_set |= on ? own->attribute : opposite;
	} else if (on) {
		change->attr_set |= own->attribute;
		change->attr_clr &= ~own->attribute;
	} else {
		change->attr_set &= ~own->attribute;
		change->attr_clr |= own->attribute;
	}
	return true;
}

static void apply_flag(struct arena *arena, const struct libmnt_optmap *flag,
		       struct mount_options *options)
{
	unsigned long id = (unsigned long)flag->id;

	if (change_attribute(&options->own, flag))
		return;
	if (id & PROPAGATION_FLAGS)
		list_push(arena, &options->propagation, id);
	else if (id & MS_BIND)
		options->recursive |= (id & MS_REC) != 0;
	else if (id & MS_REMOUNT)
		options->remount = true;
	else if (!(id & (MS_SILENT | MS_I_VERSION))) /* no file system heeds these two */
		list_push(arena, &options->filesystem, { flag->name });
}

/* Whether the option is paddock's rather than the file system's. */
static bool apply_word(struct arena *arena, const char *word, struct mount_options *options)
{
	const struct libmnt_optmap *flag = find_flag(word);

	if (flag) {
		apply_flag(arena, flag, options);
		return true;
	}
	flag = *word == 'r' ? find_flag(word + 1) : NULL;
	if (flag && change_attribute(&options->tree, flag))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		if (text_equal(word, switches[i].name)) {
			*((bool *)options + switches[i].offset) = true;
			return true;
		}
	}
	return text_equal(word, "defaults");
}

static const char *unquoted(struct arena *arena, const char *value, size_t length)
{
	if (length >= 2 && value[0] == '"' && value[length - 1] == '"')
		return arena_copy(arena, value + 1, length - 2);
	return arena_copy(arena, value, length);
}

/* An item may hold several options, as on mount(8)'s command line. */
static int parse_item(struct arena *arena, const char *item, struct mount_options *options)
{
	char *rest = arena_strdup(arena, item), *name, *value;
	size_t name_length, value_length;
	int r;

	while ((r = libmount.mnt_optstr_next_option(&rest, &name, &name_length, &value,
						    &value_length)) == 0) {
		const char *key = arena_copy(arena, name, name_length);
		if (value)
			list_push(arena, &options->filesystem,
				  { key, unquoted(arena, value, value_length) });
		else if (!apply_word(arena, key, options))
			list_push(arena, &options->filesystem, { key });
	}
	return r < 0 ? fail(EINVAL, "the option \"%s\" is malformed", item) : 0;
}

int mount_options_parse(struct arena *arena, const struct mount_spec *mount,
			struct mount_options *options)
{
	TRY(libmount_load());
	*options = (struct mount_options){ .bind = mount_is_bind(mount) };
	list_each(item, &mount->options)
		TRY(parse_item(arena, *item, options));
	options->map_ids |= options->map_ids_recursive || mount->uid_mappings.count > 0 ||
			    mount->gid_mappings.count > 0;
	if (options->map_ids && !options->bind)
		return fail(EINVAL, "only a bind mount can be id-mapped");
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int mount_option_names(struct arena *arena, string_list *known)
{
	string_list names = { 0 };

	TRY(libmount_load());
	list_push(arena, &names, "defaults");
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		list_push(arena, &names, switches[i].name);
	for (const struct libmnt_optmap *flag = libmount.mnt_get_builtin_optmap(MNT_LINUX_MAP);
	     flag->name; flag++) {
		if (find_flag(flag->name))
			list_push(arena, &names, flag->name);
		if (find_attribute(flag))
			list_push(arena, &names, arena_printf(arena, "r%s", flag->name));
	}
	qsort(names.items, names.count, sizeof(*names.items), compare_names);
	*known = names;
	return 0;
}
