/*
 * File systems that take several spellings of a name, such as a Windows drive in WSL or a Mac's
 * folder in a virtual machine. Where one is remote, the kernel takes each spelling for another
 * file, and a mount covers only one of them.
 */
#pragma once

#include "deny/plan.h"

/* Whether a directory of the host finds its entries in either case. An empty one goes by its
 * parent. */
bool spelling_ignores_case(const char *host_path);

/*
 * For a name that `directory_fd` has found: whether that may be by more than ASCII case, which is
 * all that rules ignore. So it is with a short name such as "ENV~1", or an accent in the other
 * case.
 */
bool spelling_is_foreign(int directory_fd, const char *name);

/* Fails if another spelling of a path would lead past one of the plan's mounts. */
int spelling_check(struct arena *arena, const struct deny_plan *plan);
