// Compiled kernels on disk, in $MYTORCH_CACHE or else the user's cache folder. A cache that cannot
// be read or written only costs time, so neither function fails.
#pragma once

#include "core/common.h"

// What was stored under this key, to be freed, or NULL if that is missing or damaged.
void *cache_read(const char *key);
void cache_write(const char *key, const void *data, size_t size);
