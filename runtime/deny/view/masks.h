/*
 * The masks that the hub serves (masks/served_mask.h), and what their refusals tell.
 *
 * The kernel judges each access by the mode. It keeps a mask's attributes for ever, and asks for
 * them again only just before it refuses an access, in case they have changed. So GETATTR means
 * that a read was refused, and `stat` costs nothing. The mode lets a write through, and in a
 * directory a lookup, so those arrive as themselves, and the hub refuses them.
 *
 * For a command that could override a mode, a mask has no valid owner, which nothing overrides. The
 * kernel then refuses a write without asking.
 */
#pragma once

#include "deny/view/server.h"
#include "spec/denial.h"

/* Node 0 if `name` stands for no mask. */
struct fuse_entry_out masks_look_up(struct server *server, const char *name);

bool masks_have(uint64_t node);

/* The attributes of the mask that a GETATTR is for. */
struct fuse_attr_out masks_attributes(const struct server *server, uint64_t node);

/* Reports the refusal that a request for a mask tells of, if any. Returns whether to refuse it. */
bool masks_hear(struct server *server, const struct fuse_in_header *request);

/* `use` is as for DENIAL_MASKED. Nothing is said of paddock's own calls. */
void masks_report(const struct server *server, const char *path, const char *use);
