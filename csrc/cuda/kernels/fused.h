// The arguments of a fused kernel. Its sizes and strides are constants of its source.
#pragma once

#include "cuda/kernels/pointwise.h"

enum { FUSED_SLOTS = 128, FUSED_CODES = 4 };

typedef struct {
    Number slots[FUSED_SLOTS]; // for each output and input, its address, or a CPU number itself
    Fault *fault_slot;
    int32_t fault_codes[FUSED_CODES];
} FusedArguments;
