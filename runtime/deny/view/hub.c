/*
 * The hub, and the shown files below it, from which the masks of tracked files are taken. Only FUSE
 * can give a file the inode number and the ctime that git's index has for it. Nothing here reaches
 * a real file, and without a view it needs no libfuse.
 *
 * Git reads a file whose entry is as new as the index, as after a clone. Such a mask gives git the
 * committed content, and refuses everyone else. Any program can call itself git, but it gains only
 * what `git show` would print.
 *
 * A tracked dotenv file shows its copy with placeholders to everyone but git. So git finds no
 * change in it, and commits no placeholder.
 */
#include <unistd.h>

#include "base/text.h"
#include "deny/view/masks.h"
#include "deny/view/roots.h"

#define PROTOCOL_MINOR 31
#define HANDLE_OF_COPY 1

/* A shown file, or a directory above one: the first `length` bytes of its path. */
struct hub_place {
	size_t index, length;
};

static uint64_t node_at(struct hub_place place)
{
	return (uint64_t)(place.index + 1) << 32 | place.length << 1 | 1;
}

static struct hub_place place_of(uint64_t node)
{
	return (struct hub_place){ .index = (node >> 32) - 1, .length = (node & UINT32_MAX) >> 1 };
}

static bool is_git(const struct server *server, uint32_t pid)
{
	return server_thread_is(server, pid, "git\n") || server_thread_is(server, pid, "git-");
}

/* The copy that the node has for readers other than git, or NULL. */
static const struct supplied_file *copy_of(const struct server *server, uint64_t node)
{
	if (node == FUSE_ROOT_ID)
		return NULL;
	const char *path = server->plan->found.shown_files.items[place_of(node).index].path;
	const struct supplied_file *copy =
		path[place_of(node).length] ? NULL : shown_file_copy(server->plan, path);

	return copy && copy->live ? copy : NULL;
}

static struct fuse_attr attributes_of(const struct server *server, uint64_t node)
{
	if (node == FUSE_ROOT_ID)
		return (struct fuse_attr){ .ino = node,
					   .mode = S_IFDIR | SHOWN_FILE_DIRECTORY,
					   .nlink = 1,
					   .uid = server->mounted_by.uid,
					   .gid = server->mounted_by.gid };

	const struct hub_place place = place_of(node);
	const struct shown_file *file = &server->plan->found.shown_files.items[place.index];
	struct fuse_attr shown = { .ino = node,
				   .mode = S_IFDIR | SHOWN_FILE_DIRECTORY,
				   .nlink = 1,
				   .uid = file->uid,
				   .gid = file->gid };

	if (file->path[place.length])
		return shown;
	shown.ino = file->inode;
	shown.mode = shown_file_mode(file);
	/* Where there are views, the kernel goes by the mode. */
	if ((server->session && file->committed.data) || copy_of(server, node))
		shown.mode |= S_IRUSR | S_IRGRP | S_IROTH;
	shown.size = file->size;
	shown.atime = shown.mtime = file->mtime;
	shown.mtimensec = file->mtime_ns;
	shown.ctime = file->ctime;
	shown.ctimensec = file->ctime_ns;
	return shown;
}

/* The kernel asks for a view's true attributes before it uses any. */
static struct fuse_entry_out look_up_in_hub(struct server *server, const char *name)
{
	struct fuse_entry_out entry = masks_look_up(server, name);
	uint64_t number;

	if (entry.nodeid)
		return entry;
	entry.attr = attributes_of(server, FUSE_ROOT_ID);
	if (text_equal(name, SHOWN_FILES) && server->plan->found.shown_files.count)
		entry.nodeid = node_at((struct hub_place){ 0 });
	const struct node *node = server->session && text_to_u64(name, INT_MAX, &number)
					  ? roots_find(server, number)
					  : NULL;
	if (node) {
		entry.nodeid = id_of(node);
		entry.attr.mode = node->identity.type | (entry.attr.mode & ALLPERMS);
	}
	entry.entry_valid = entry.nodeid && !(node && node->root->is_late) ? FOR_EVER_SECONDS : 0;
	return entry;
}

/* An absent name has node 0. */
static struct fuse_entry_out look_up(const struct server *server, struct hub_place parent,
				     const char *name)
{
	const struct findings *all = &server->plan->found;
	struct fuse_entry_out entry = { .entry_valid = FOR_EVER_SECONDS,
					.attr_valid = FOR_EVER_SECONDS };
	auto_arena struct arena arena = { 0 };
	const char *path = arena_printf(&arena, "%.*s/%s", (int)parent.length,
					all->shown_files.items[parent.index].path, name);
	const struct shown_files below = shown_files_below(all, path);
	const struct shown_file *found = below.count ? below.first : shown_file_at(all, path);

	if (found) {
		entry.nodeid = node_at(
			(struct hub_place){ .index = (size_t)(found - all->shown_files.items),
					    .length = strlen(path) });
		entry.attr = attributes_of(server, entry.nodeid);
		entry.attr_valid = copy_of(server, entry.nodeid) ? 0 : FOR_EVER_SECONDS;
	}
	return entry;
}

union answer {
	struct fuse_init_out init;
	struct fuse_entry_out entry;
	struct fuse_attr_out attributes;
	struct fuse_statfs_out statistics;
	struct fuse_open_out open;
};

/* Answers the requests for a file's content, as compose() does. */
static int show_committed(const struct server *server, const struct fuse_in_header *request,
			  union answer *answer, void **payload)
{
	const struct hub_place place = place_of(request->nodeid);
	const struct shown_file *file = &server->plan->found.shown_files.items[place.index];
	const struct supplied_file *copy = copy_of(server, request->nodeid);
	const struct fuse_read_in *range = (const void *)(request + 1);
	bool reads_copy = copy && (request->opcode == FUSE_READ ? range->fh == HANDLE_OF_COPY
								: !is_git(server, request->pid));
	const struct bytes content = reads_copy ? copy->content : file->committed;

	if (request->opcode == FUSE_READ) {
		size_t offset = MIN(range->offset, content.size);
		*payload = content.data + offset;
		return (int)MIN(range->size, content.size - offset);
	}
	if (file->path[place.length] || !content.data ||
	    !(reads_copy || is_git(server, request->pid)))
		return -EACCES;
	if (request->opcode == FUSE_READLINK) {
		*payload = content.data;
		return (int)content.size;
	}
	/* After a short read through its cache, the kernel would show a smaller size. */
	bool is_cached = !copy && content.size == file->size;
	answer->open = (struct fuse_open_out){ .fh = reads_copy ? HANDLE_OF_COPY : 0,
					       .open_flags = is_cached ? 0 : FOPEN_DIRECT_IO };
	if (reads_copy)
		copy->live->was_served = true;
	return sizeof(answer->open);
}

static struct fuse_attr_out attributes_for(const struct server *server,
					   const struct fuse_in_header *request)
{
	if (masks_have(request->nodeid))
		return masks_attributes(server, request->nodeid);
	const struct supplied_file *copy = copy_of(server, request->nodeid);
	struct fuse_attr_out out = { .attr_valid = copy ? 0 : FOR_EVER_SECONDS,
				     .attr = attributes_of(server, request->nodeid) };

	if (copy && !is_git(server, request->pid))
		out.attr.size = copy->content.size;
	return out;
}

/* Returns the size of `*payload`, which is `answer` unless this changes it. */
static int compose(struct server *server, const struct fuse_in_header *request,
		   union answer *answer, void **payload)
{
	const char *name = (const char *)(request + 1);

	switch (request->opcode) {
	case FUSE_INIT:
		answer->init = (struct fuse_init_out){ FUSE_KERNEL_VERSION, PROTOCOL_MINOR };
		return sizeof(answer->init);
	case FUSE_LOOKUP:
		answer->entry = request->nodeid == FUSE_ROOT_ID
					? look_up_in_hub(server, name)
					: look_up(server, place_of(request->nodeid), name);
		return sizeof(answer->entry);
	case FUSE_GETATTR:
		answer->attributes = attributes_for(server, request);
		return sizeof(answer->attributes);
	case FUSE_STATFS:
		answer->statistics = (struct fuse_statfs_out){ .st.namelen = NAME_MAX };
		return sizeof(answer->statistics);
	case FUSE_ACCESS:
		return ((const struct fuse_access_in *)(request + 1))->mask &
				       (copy_of(server, request->nodeid) ? W_OK : R_OK | W_OK)
			       ? -EACCES
			       : 0;
	case FUSE_OPEN:
	case FUSE_READ:
	case FUSE_READLINK:
		return show_committed(server, request, answer, payload);
	case FUSE_OPENDIR:
	case FUSE_READDIRPLUS:
		return -EACCES;
	case FUSE_FLUSH:
	case FUSE_RELEASE:
		return 0;
	case FUSE_GETXATTR:
		return -ENODATA;
	case FUSE_LISTXATTR:
	case FUSE_LSEEK:
	case FUSE_FSYNC:
	case FUSE_COPY_FILE_RANGE:
		return -EOPNOTSUPP; /* after ENOSYS, the kernel would not ask of a view either */
	default:
		return -ENOSYS;
	}
}

/* As for a mask (masks.h). Git is refused nothing that it needs: it only passes by. */
static void hear_of_shown(const struct server *server, const struct fuse_in_header *request,
			  const union answer *answer, int size)
{
	auto_arena struct arena arena = { 0 };
	const uint64_t node = request->nodeid;
	const bool is_lookup = request->opcode == FUSE_LOOKUP;
	const bool is_refusal = request->opcode == FUSE_GETATTR ? !copy_of(server, node)
				: is_lookup			? !answer->entry.nodeid
								: size == -EACCES;

	if (node == FUSE_ROOT_ID || !is_refusal || is_git(server, request->pid))
		return;
	const struct hub_place place = place_of(node);
	const char *path = arena_copy(
		&arena, server->plan->found.shown_files.items[place.index].path, place.length);
	if (is_lookup)
		masks_report(server,
			     arena_printf(&arena, "%s/%s", path, (const char *)(request + 1)),
			     MASKED_NAME);
	else if (request->opcode == FUSE_GETATTR && (answer->attributes.attr.mode & S_IRUSR))
		masks_report(server, path, MASKED_WRITE);
	else
		masks_report(server, path, MASKED_READ);
}

bool hub_answer(struct server *server, const struct fuse_in_header *request)
{
	uint32_t opcode = request->opcode;
	union answer answer = { 0 };
	void *payload = &answer;

	if (opcode == FUSE_FORGET || opcode == FUSE_BATCH_FORGET || opcode == FUSE_INTERRUPT)
		return !server->session;
	if (server->session && is_node(request->nodeid))
		return false;
	const bool is_mask = masks_have(request->nodeid);
	int size = is_mask && masks_hear(server, request)
			   ? -EACCES
			   : compose(server, request, &answer, &payload);
	if (!is_mask)
		hear_of_shown(server, request, &answer, size);
	reply_raw(server->device_fd, request, payload, size);
	return true;
}
