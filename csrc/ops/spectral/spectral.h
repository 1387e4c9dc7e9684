// What the Fourier transforms share.
#pragma once

#include "ops/op.h"

// How often a transform divides by the square root of its number of points.
typedef enum { UNSCALED, BY_ROOT, BY_COUNT } Scaling;

// Cuts the dimension to `length`, or extends it with zeros.
Tensor *with_length(Tensor *self, int64_t dim, int64_t length);
