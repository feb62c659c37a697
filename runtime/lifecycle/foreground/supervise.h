/* Attends a process in the foreground: its signals, its streams, its keeper's reports, its end. */
#pragma once

#include "lifecycle/child.h"
#include "lifecycle/keeper/keeper.h"

struct supervision {
	struct child *child;
	struct streams *streams;
	struct keeper *keeper;
	const struct observer *observer;
	bool monitored; /* the child's channel leads to a monitor */
};

/*
 * Returns when the command has ended and its output is out, with every signal blocked again. A
 * child without a monitor has been reaped by then.
 */
int supervise(const struct supervision *supervision, struct outcome *outcome);
