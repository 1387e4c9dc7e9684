#pragma once

#include "cuda/kernels/philox.h"

enum { REJECTION_THREADS = 128 };

typedef struct {
    double *out;
    const double *first, *second;
    int64_t numel;
    Ticket ticket;
} RejectionArguments;
