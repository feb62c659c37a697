/* The keeper's own side. */
#pragma once

#include "lifecycle/keeper.h"

/* To the runtime. A failure may come between them. */
enum {
	KEEPER_MESSAGE_DENIAL = 1, /* denial_format()'s text */
	KEEPER_MESSAGE_DONE,
};

/* In the child of a fork. */
NORETURN void keeper_run(const struct keeper_job *job, int runtime_fd);
