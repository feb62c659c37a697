/* Who a process is and what it may do. `create` and `exec` share this one path. */
#pragma once

#include "spec/process.h"

#define CAPABILITY(number) (UINT64_C(1) << (number))

/*
 * Sets the ids, the groups and all five capability sets exactly; absent capabilities are none.
 * `may_set_groups` is false in a user namespace whose maker could not allow setgroups(2).
 *
 * Those of `borrowed` that are held stay permitted and effective, as Landlock and seccomp need of
 * CAP_SYS_ADMIN without no_new_privs. execve(2) takes them back: it computes both sets afresh, from
 * the other three and the file.
 */
int credentials_assume(const struct process_spec *process, bool may_set_groups, uint64_t borrowed);

/* For paddock's own helpers: sets no_new_privs, and drops the capabilities not in `keep`. */
int credentials_restrict(uint64_t keep);

/* The rest are for the calling thread alone. Returns whether all of these are permitted. */
int credentials_hold(uint64_t capabilities);

/* Makes permitted capabilities effective, or not. */
int credentials_use(uint64_t capabilities, bool effective);

int credentials_give_up(uint64_t capabilities);
