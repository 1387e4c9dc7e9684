#pragma once

#include "core/params/random.h"
#include "cuda/kernels/fault.h"
#include "cuda/kernels/philox.h"

enum { RANDOM_THREADS = 256 };

typedef struct {
    void *out;
    int64_t numel;
    Ticket ticket;
    Distribution distribution;
} DrawArguments;

typedef struct {
    int64_t *out;
    const double *totals; // the running sums of each row of weights
    int64_t numel, samples, columns;
    Ticket ticket;
} ChoiceArguments;

typedef struct {
    const void *values;
    int64_t numel;
    double low, high;
    Fault *fault_slot;
    int32_t fault_code;
} RangeArguments;
