// The checks that pointwise declarations in csrc/math name.
#pragma once

#include "ops/dispatch/pointwise.h"

bool check_alpha(const char *name, Tensor *const *inputs, const Scalar *scalars, DType common);
bool check_subtraction(const char *name, Tensor *const *inputs, const Scalar *scalars,
                       DType common);
