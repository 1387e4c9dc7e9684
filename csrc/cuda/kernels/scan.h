#pragma once

#include "cuda/kernels/strided.h"
#include "cuda/kernels/teams.h"

enum { SCAN_RUN = 4 }; // neighbouring values that a thread takes in one step

typedef struct {
    const void *in;
    void *out; // NULL in the launch that only finds `totals`
    int64_t *places;
    void *totals; // with several parts: [lines, parts], of up to SCAN_TOTAL_BYTES each
    int64_t length, strides[STRIDED_OPERANDS];
    Split split;
    Strided lines; // over the starts of `in`, `out` and `places`
} ScanArguments;

enum { SCAN_TOTAL_BYTES = 16 };
