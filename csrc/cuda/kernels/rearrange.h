#pragma once

#include "core/params/pad.h"
#include "cuda/kernels/pointwise.h"

enum { REARRANGE_THREADS = 256, CAT_PARTS = 96 };

// The output is made of rows, and each row of one piece of every part. The grid's y is the part.
typedef struct {
    int64_t row_length;
    struct {
        void *out;
        const void *in;
        uint32_t numel;
        Divider length;
    } parts[CAT_PARTS];
} CatArguments;

// Dimension 0 is the innermost, and neighbours without padding are merged.
typedef struct {
    void *out;
    const void *in;
    int64_t numel;
    int32_t ndim;
    PadMode mode;
    Number value;
    struct {
        int64_t out, in, before;
    } dims[MAX_DIMS];
} PadArguments;

typedef struct {
    void *out;
    const void *in;
    int64_t numel, rows, columns, diagonal;
    bool upper;
} TriangleArguments;
