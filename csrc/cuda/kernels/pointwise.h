// The arguments of a pointwise kernel, and of a copy. Operand 0 is the output.
#pragma once

#include "core/common.h"
#include "cuda/kernels/fault.h"
#include "cuda/kernels/walk.h"

enum { POINTWISE_THREADS = 256, POINTWISE_NUMBERS = 4 };

// Room for one element of any dtype.
typedef struct {
    uint64_t words[2];
} Number;

// The first `packs` threads take a pack of elements each, and the others one element.
typedef struct {
    Walk walk;
    uint32_t packs, threads;
    Number given[WALK_OPERANDS]; // the inputs that are CPU numbers
    Number numbers[POINTWISE_NUMBERS];
    Fault *fault_slot;
    int32_t fault_code;
} PointwiseArguments;
