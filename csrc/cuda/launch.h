// Launching kernels, which are compiled when they are first used.
#pragma once

#include "core/dtype.h"
#include "core/status.h"

enum { PROGRAM_TYPES = 10, PROGRAM_NUMBERS = 4 };

// cuda/kernels/<file>.cu is compiled with the types as T0, T1, ..., each with a macro such as
// T0_IS_float32, and with the numbers as N0, N1, ... The strings must be literals.
typedef struct {
    const char *file, *function;
    DType types[PROGRAM_TYPES];
    int32_t numbers[PROGRAM_NUMBERS];
} Program;

// In blocks. A size that is left out is 1.
typedef struct {
    int64_t x, y, z;
} Grid;

#define GRID(...) ((Grid){.x = __VA_ARGS__})

// For a kernel that loops with FOR_EACH_ITEM.
static inline Grid grid_for(int64_t items, int threads) {
    return GRID(min_int(ceil_div(items, threads), 1 << 20));
}

// Queues the kernel on the current stream, with one-dimensional blocks. A grid with x = 0 does
// nothing. `arguments` is the struct that the kernel takes, and is copied.
Status cuda_launch(const Program *program, Grid grid, int threads, const void *arguments);
