#include "deny/view/masks.h"

#include <linux/capability.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "deny/masks/served_mask.h"

/* A mask's node has its index in the upper half, and this in the lower, as no shown file's has. */
#define MASK_MARK UINT32_MAX
#define NO_OWNER UINT32_MAX
#define TABLE_BYTES_MAX ((size_t)16 << 20)
#define FUSE_STATX_OPCODE 52 /* which older headers lack */

static const struct served_mask *mask_of(const struct server *server, uint64_t node)
{
	return &server->masks.list.items[node >> 32];
}

bool masks_have(uint64_t node)
{
	return (uint32_t)node == MASK_MARK;
}

struct fuse_attr_out masks_attributes(const struct server *server, uint64_t node)
{
	const struct served_mask *mask = mask_of(server, node);
	const bool could_override = process_may_hold(
		server->plan->config->process, 1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH);

	return (struct fuse_attr_out){ .attr_valid = FOR_EVER_SECONDS,
				       .attr = { .ino = MASK_MARK - (node >> 32),
						 .mode = mask->mode,
						 .size = mask->size,
						 .mtime = (uint64_t)mask->mtime.tv_sec,
						 .mtimensec = (uint32_t)mask->mtime.tv_nsec,
						 .nlink = 1,
						 .uid = could_override ? NO_OWNER
								       : server->mounted_by.uid,
						 .gid = server->mounted_by.gid } };
}

struct fuse_entry_out masks_look_up(struct server *server, const char *name)
{
	struct served_masks *masks = &server->masks;
	struct served_mask mask;

	if (!served_mask_parse(&masks->arena, name, &mask))
		return (struct fuse_entry_out){ 0 };
	const uint64_t node = (uint64_t)masks->list.count << 32 | MASK_MARK;
	list_push(&masks->arena, &masks->list, mask);
	return (struct fuse_entry_out){ .nodeid = node,
					.entry_valid = FOR_EVER_SECONDS,
					.attr_valid = FOR_EVER_SECONDS,
					.attr = masks_attributes(server, node).attr };
}

void masks_report(const struct server *server, const char *path, const char *use)
{
	if (server->plan->holds && server->thread &&
	    !server_thread_is(server, server->thread, "paddock\n"))
		server->helper.masked(path, use, server_command(server), server->helper.context);
}

/* The field that follows `root` in a table of mounts, without its octal escapes; or NULL. */
static const char *point_after(struct arena *arena, struct bytes table, const char *root)
{
	const char *at = table.data ? strstr(table.data, root) : NULL;

	if (!at)
		return NULL;
	at += strlen(root);
	char *point = arena_alloc(arena, strcspn(at, " ") + 1);
	for (char *end = point; *at && *at != ' '; at++, end++) {
		*end = *at;
		if (*at == '\\' && strspn(at + 1, "01234567") >= 3) {
			*end = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
			at += 3;
		}
	}
	return point;
}

/* A mask moves with its directory, so the kernel is asked. A search meets many with one thread. */
static const char *path_of(struct arena *arena, struct server *server, uint64_t node)
{
	struct served_masks *masks = &server->masks;
	const char *root = arena_printf(arena, " /%s ", mask_of(server, node)->name);
	const char *path = masks->table_thread == server->thread
				   ? point_after(arena, masks->table, root)
				   : NULL;

	if (path || !server->thread)
		return path;
	arena_release(&masks->table_arena);
	masks->table_thread = server->thread;
	if (file_read(&masks->table_arena, server->proc_fd,
		      arena_printf(arena, "%u/mountinfo", server->thread), TABLE_BYTES_MAX,
		      &masks->table) < 0)
		masks->table = (struct bytes){ 0 };
	return point_after(arena, masks->table, root);
}

/* NULL if the request tells of no refusal. */
static const char *use_of(const struct fuse_in_header *request)
{
	switch (request->opcode) {
	case FUSE_STATFS:
	case FUSE_STATX_OPCODE:
	case FUSE_GETXATTR:
	case FUSE_LISTXATTR:
		return NULL;
	case FUSE_GETATTR:
		return MASKED_READ;
	case FUSE_LOOKUP:
		return MASKED_NAME;
	case FUSE_OPEN:
	case FUSE_OPENDIR:
		return ((const struct fuse_open_in *)(request + 1))->flags & O_ACCMODE
			       ? MASKED_WRITE
			       : MASKED_READ;
	default:
		return MASKED_WRITE;
	}
}

bool masks_hear(struct server *server, const struct fuse_in_header *request)
{
	auto_arena struct arena arena = { 0 };
	const char *use = use_of(request);
	const char *path = use ? path_of(&arena, server, request->nodeid) : NULL;

	if (path && request->opcode == FUSE_LOOKUP)
		path = path_join(&arena, path, (const char *)(request + 1));
	if (path)
		masks_report(server, path, use);
	return use && request->opcode != FUSE_GETATTR;
}
