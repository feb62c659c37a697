/* Filtered egress: the container has only loopback, and the keeper connects on its behalf. */
#pragma once

#include "base/channel.h"
#include "spec/config.h"
#include "spec/denial.h"

/* Checks the network rules, and adds to `config->agent.files` what the container needs. */
int egress_configure(struct arena *arena, struct config *config);

/* Adds the proxy variables to a process's environment. */
void egress_set_environment(struct arena *arena, const struct config *config, string_list *env);

#define EGRESS_MESSAGE_SOCKETS 200U

/*
 * In the container's first process, inside its network namespace, with loopback up and its
 * capabilities still held: opens the listeners and sends them as one EGRESS_MESSAGE_SOCKETS.
 */
int egress_open(const struct config *config, int keeper_fd);

/*
 * In a thread of the keeper, in the host's network namespace: serves the listeners of `sockets`,
 * which it takes over, until `stop_fd` is readable. Every denial is reported before the client
 * learns of it.
 */
int egress_serve(const struct config *config, struct channel_message *sockets, int stop_fd,
		 denial_handler *report, void *context);
