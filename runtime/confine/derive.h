/*
 * The Landlock ruleset that follows from a container's mounts. It refuses what they cannot:
 * reaching outside the tree through a descriptor or a magic link, writing to a FIFO or a device on
 * a read-only mount, and, under an agent policy, connecting to the host's sockets.
 */
#pragma once

#include "confine/landlock.h"
#include "spec/config.h"

/* 1 if the process gets a ruleset, 0 if not, or a failure if it needs one that the host lacks. */
int derived_ruleset_applies(const struct config *config, const struct process_spec *process);

struct derivation {
	const struct config *config;
	const string_list *writable; /* the places in the container that can be written */
	int inherited_fds;	     /* those below this number go to the program */
};

/* For a process inside the container, with the root at `root_fd`. */
int derived_ruleset_build(const struct derivation *derivation, int root_fd,
			  struct ruleset *ruleset);
