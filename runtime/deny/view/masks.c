#include "deny/view/masks.h"

#include "base/path.h"
#include "base/text.h"
#include "deny/masks/served_mask.h"

/* A mask's node has its index in the upper half, and this in the lower, as no shown file's has. */
#define MASK_MARK UINT32_MAX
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
	return (struct fuse_attr_out){ .attr_valid = FOR_EVER_SECONDS,
				       .attr = { .ino = MASK_MARK - (node >> 32),
						 .mode = mask_of(server, node)->mode,
						 .nlink = 1,
						 .uid = server->mounted_by.uid,
						 .gid = server->mounted_by.gid } };
}

struct fuse_entry_out masks_look_up(struct server *server, const char *name)
{
	struct served_masks *masks = &server->masks;
	struct served_mask mask;

	mask.path = served_mask_parse(&masks->arena, name, &mask.mode);
	if (!mask.path)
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

bool masks_hear(const struct server *server, const struct fuse_in_header *request)
{
	auto_arena struct arena arena = { 0 };
	const char *path = mask_of(server, request->nodeid)->path;
	const struct fuse_open_in *opening = (const void *)(request + 1);

	switch (request->opcode) {
	case FUSE_GETATTR:
		masks_report(server, path, MASKED_READ);
		return false;
	case FUSE_STATFS:
	case FUSE_STATX_OPCODE:
	case FUSE_GETXATTR:
	case FUSE_LISTXATTR:
		return false;
	case FUSE_LOOKUP:
		masks_report(server, path_join(&arena, path, (const char *)(request + 1)),
			     MASKED_NAME);
		return true;
	case FUSE_OPEN:
	case FUSE_OPENDIR:
		masks_report(server, path, opening->flags & O_ACCMODE ? MASKED_WRITE : MASKED_READ);
		return true;
	default:
		masks_report(server, path, MASKED_WRITE);
		return true;
	}
}
