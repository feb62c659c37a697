/* Who a process is and what it may do. `create` and `exec` share this one path. */
#pragma once

#include "spec/process.h"

/*
 * Sets the ids, the groups and all five capability sets exactly; absent capabilities are none.
 * `may_set_groups` is false in a user namespace whose maker could not allow setgroups(2).
 *
 * Without no_new_privs, Landlock and seccomp need CAP_SYS_ADMIN, so `lend_admin` leaves it
 * permitted and effective. execve(2) takes it back: it computes both sets afresh, from the other
 * three and the file.
 */
int credentials_assume(const struct process_spec *process, bool may_set_groups, bool lend_admin);

/* For paddock's own helpers: sets no_new_privs, and drops the capabilities not in `keep`. */
int credentials_restrict(uint64_t keep);
