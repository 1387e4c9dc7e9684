// What the generated pointwise loops include, and so what a POINTWISE body may use.
#pragma once

#include "core/params/pointwise.h"
#include "cpu/kernel.h"

// Loops whose bodies call libm cannot be vectorised, and need not be.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

// Ends the operator with the message on its `fault:` line.
#define FAULT_IF(condition)                                                                        \
    if (condition)                                                                                 \
    return *fault = true, 0
