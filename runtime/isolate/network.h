/* The interfaces of a container's network namespace. */
#pragma once

#include "spec/config.h"

/* In the caller's namespace. */
int network_raise_loopback(void);

/*
 * Moves an interface of the caller's namespace into `namespace_fd`, renames it, gives it back its
 * permanent global addresses, and brings it up.
 */
int network_move_device(const struct net_device_spec *device, int namespace_fd);
