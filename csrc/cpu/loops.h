// What the generated pointwise loops include, and so what a POINTWISE body may use.
#pragma once

#include "core/params/pointwise.h"
#include "cpu/kernel.h"
#include "math/scalar/real.h"

// Loops whose bodies call libm cannot be vectorised, and need not be.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

// Ends the operator with the message on its `fault:` line.
#define FAULT_IF(condition)                                                                        \
    if (condition)                                                                                 \
    return *fault = true, 0

// SHORTCUT(condition, value) gives a body a way that vectorises, for its usual inputs. A loop first
// tests the condition on a block. If it holds throughout, the block computes only `value`; if not,
// each element takes its own way, so a result never depends on its neighbours. `value` may rely on
// a fused multiply-add: without one, and on a GPU, the line is dropped.
typedef enum { PASS_TEST, PASS_USUAL, PASS_MIXED } Pass;

enum { SHORTCUT_BLOCK = 256 };

#ifdef HAS_FMA
#define SHORTCUT(condition, value)                                                                 \
    if (pass == PASS_TEST)                                                                         \
        return !(condition);                                                                       \
    if (pass == PASS_USUAL || (condition))                                                         \
    return value
#else
#define SHORTCUT(condition, value)                                                                 \
    if (pass != PASS_MIXED)                                                                        \
    return 1
#endif
