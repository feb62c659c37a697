/*
 * The seccomp profiles that go with the broker. A datagram socket can send to any path, by a call
 * whose address no filter sees, so none of them lets a Unix one be made.
 */
#pragma once

#include "spec/seccomp.h"

/* Traps the calls that the broker answers. */
const struct seccomp_spec *filters_brokered(struct arena *arena);

/* A copy of `profile`, which has a listener, that traps them too. */
const struct seccomp_spec *filters_brokered_with(struct arena *arena,
						 const struct seccomp_spec *profile);

/* For a process without a broker: no Unix socket that could be connected. */
const struct seccomp_spec *filters_closed(struct arena *arena);
