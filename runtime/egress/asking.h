/*
 * Lets a connection to a new host wait for approval, in a named sandbox.
 *
 * The question belongs to the command that makes the connection, and not to whichever is running.
 * So a command's client listens on an abstract socket of the host, named for its tree and its init.
 * The proxy finds the processes that hold the connection, and calls the client of the init above
 * them. A job whose command has ended has no such init, and is refused at once.
 */
#pragma once

#include "egress/dial.h"

/* Tells the command's client of a denial. If its grant is approved, the call's terms have it. */
bool asking_is_approved(struct call *call, const struct denial *denial);
