#pragma once

#include "core/common.h"

// Starts fetching into the second-level cache. The addresses need not be valid.
INLINE void prefetch_bytes(const void *data, int64_t nbytes) {
    for (int64_t at = 0; at < nbytes; at += 64)
        __builtin_prefetch((const char *)data + at, 0, 2);
}
