/*
 * Locks are taken on the real files, so they hold against the host and other sandboxes too. A
 * request that must wait is kept and tried again, so no thread waits with it.
 */
#pragma once

#include "deny/view/handle.h"

/* Drops the record locks that were taken through a handle that is closing. */
void locks_release(struct server *server, const struct handle *handle);

/* Answers each waiting request that can now have its lock, or that a signal has interrupted. */
void locks_retry(struct server *server);
