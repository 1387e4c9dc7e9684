// Fitting teams of threads, and the packs that they load, to the shape of some work.
#pragma once

#include "cuda/kernel.h"
#include "cuda/kernels/teams.h"

// Returns from the enclosing function unless there is device memory for `count` items of `size`.
#define TRY_CUDA_SCRATCH(count, size)                                                              \
    ({                                                                                             \
        void *scratch_ = cuda_scratch((count) * (int64_t)(size));                                  \
        if (!scratch_)                                                                             \
            return latest_status();                                                                \
        scratch_;                                                                                  \
    })

static inline void *data_or_null(const Array *array) { return array ? array->data : NULL; }

// The type that kernels count in. int32 must have room to step beyond the end.
static inline DType index_dtype(int64_t extent) {
    return extent < 1 << 30 ? DTYPE_INT32 : DTYPE_INT64;
}

// The most elements, up to 8 and up to 16 bytes, that divide `length` and that each of the arrays
// is aligned to. NULL stands for an absent array.
int common_pack_width(int64_t length, int count, const Array *const *arrays);
#define PACK_WIDTH(length, ...)                                                                    \
    common_pack_width(length, COUNT_OF(((const Array *[]){__VA_ARGS__})),                          \
                      (const Array *[]){__VA_ARGS__})

typedef enum {
    STEPS_ADJACENT, // in memory, a unit's steps lie side by side
    UNITS_ADJACENT,
} Adjacent;

// Shares out `units` results of `steps` loads each, in one part.
Split split_whole(int64_t units, int64_t steps, Adjacent adjacent);

// As split_whole, but in as many parts as fill the device, which a second launch must combine.
Split split_in_parts(int64_t units, int64_t steps, Adjacent adjacent);

static inline int64_t split_blocks(const Split *split) {
    return ceil_div(split->units, TEAM_THREADS >> split->teams.size_bits) * split->parts;
}

// A team for each of `count` packed rows, large enough to hold one if `most_threads` can.
Rows plan_rows(int64_t count, int64_t length, int width, int most_threads);

static inline int row_threads(const Rows *rows) {
    return (int)max_int(TEAM_THREADS, 1 << rows->teams.size_bits);
}

static inline int64_t row_blocks(const Rows *rows) {
    return ceil_div(rows->count, row_threads(rows) >> rows->teams.size_bits);
}
