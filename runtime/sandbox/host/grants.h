/* The paths, sockets and devices that a policy grants, checked against a hostile workspace. */
#pragma once

#include "sandbox/host/host.h"

/*
 * Adds to the `wanted` regions, and to the config's lifts, sockets and devices. A path that does
 * not exist, or that leads through a link which a sandbox could have made, gets a notice instead.
 */
int grants_add(struct arena *arena, struct sandbox *sandbox, region_list *wanted);
