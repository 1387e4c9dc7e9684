// The `reduction` argument of losses.
#pragma once

#include "core/params/loss.h"
#include "ops/op.h"

// The name that `reduction` comes to, once the legacy arguments, which win, have had their say.
const char *settle_reduction(OptionalInt size_average, OptionalInt reduce, const char *reduction);

// A LossReduction, or -1.
int parse_reduction(const char *name, OptionalInt size_average, OptionalInt reduce,
                    const char *reduction);

// The name of a LossReduction that came as a number.
const char *reduction_name(const char *name, int64_t reduction);

Tensor *apply_reduction(Tensor *losses, int64_t reduction);

// Both steps at once.
Tensor *reduce_loss(const char *name, Tensor *losses, OptionalInt size_average, OptionalInt reduce,
                    const char *reduction);
