/*
 * Moves a new process or thread off the caller's processor, so that both run at once. In a virtual
 * machine the kernel often queues it there, taking a sleeping processor for a busy one. It may
 * afterwards run wherever the caller may. A failure costs only time.
 */
#pragma once

#include <pthread.h>
#include <sys/types.h>

void spread_process(pid_t pid);
void spread_thread(pthread_t thread);
