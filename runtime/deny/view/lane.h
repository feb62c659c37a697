/* Threads that take slow jobs in order. They start as needed, with their starter's credentials. */
#pragma once

#include <pthread.h>

#include "base/macro.h"

/* The first member of a record from record_new(), which the lane frees once it has run. */
struct job {
	void (*run)(struct job *job);
	struct job *next;
};

struct lane {
	pthread_mutex_t mutex;
	pthread_cond_t wake;
	struct job *first, **last;
	unsigned queued, idle, threads, threads_max;
};

void lane_init(struct lane *lane, unsigned threads_max);

/* If no thread can be started, the job waits for a later one to start it. */
void lane_add(struct lane *lane, struct job *job);

/* Starts a detached thread that takes no signal. Returns an errno, as pthread_create() does. */
int thread_start(void *(*run)(void *), void *argument);
