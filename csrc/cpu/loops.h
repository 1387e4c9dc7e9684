// What the generated pointwise loops include, and so what a POINTWISE body may use.
#pragma once

#include "core/params/pointwise.h"
#include "cpu/kernel.h"

// Ends the operator with the message on its `fault:` line.
#define FAULT_IF(condition)                                                                        \
    if (condition)                                                                                 \
    return *fault = true, 0
