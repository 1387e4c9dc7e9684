#pragma once

#include "core/params/lookup.h"
#include "cuda/kernels/fault.h"
#include "cuda/kernels/walk.h"

enum { INDEX_THREADS = 256 };

typedef struct {
    Walk walk;
    IndexedDim dim; // its stride is in bytes, but for add_offsets
    Fault *fault_slot;
    int32_t fault_code;
} IndexArguments;

// The walk is over [lines, writes, slice]. Each line's offsets into the table are sorted, and
// `order` says which write each came from.
enum { SORTED_TABLE, SORTED_OFFSETS, SORTED_ORDER, SORTED_VALUES, SORTED_PLACE, SORTED_OPERANDS };

typedef struct {
    Walk walk;
    int64_t writes, slice;
} SortedArguments;
