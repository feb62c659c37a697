/*
 * Shrinks a seccomp program. libseccomp spends an instruction on each system call of each
 * architecture, and the kernel verifies, compiles and emulates them all on every load. Calls with
 * one verdict mostly have neighbouring numbers, so a binary search over ranges is far shorter.
 */
#pragma once

#include "confine/filter.h"

/*
 * `compact` decides every call as `original` does, with one exception if `enosys_for_newer` is set:
 * a call newer than any that the program names, and which it refuses, gets ENOSYS instead, so that
 * a C library falls back on an older one.
 */
int filter_compact(struct arena *arena, const bpf_program *original, bool enosys_for_newer,
		   bpf_program *compact);
