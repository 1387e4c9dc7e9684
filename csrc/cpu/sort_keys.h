// What sort.c shares with its vector loops.
#pragma once

#include <stdint.h>

enum { KEY_BLOCK = 1024 }; // the most keys that are made or screened in one call
enum { FEW_ITEMS = 64 };

typedef struct {
    int64_t key, index;
} SortItem;
