/* A fast hash of bytes. It tells accidents apart, and is no defence against forgery. */
#pragma once

#include "base/macro.h"

uint64_t digest(const void *bytes, size_t size, uint64_t seed);
