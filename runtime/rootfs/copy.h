/* The "tmpcopyup" option. */
#pragma once

/* Copies all below one directory into an empty one, with owners, modes and times, following no
 * link. */
int copy_directory(int from_fd, int to_fd);
