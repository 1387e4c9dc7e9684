// What a POINTWISE body may use on the device.
#pragma once

#include "cuda/kernels/pointwise.h"

#define MOST_THREADS POINTWISE_THREADS
#include "cuda/kernels/prelude.cuh"

#define FAULT_IF(condition)                                                                        \
    if (condition)                                                                                 \
    return *fault = true, 0
