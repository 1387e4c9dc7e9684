// Pooling of any rank, for input with or without a batch dimension. `name` is the operator's.
#pragma once

#include "ops/nn/window.h"

// These give values and indices. The indices are absent unless asked for.
Tensors *sliding_max_pool(const char *name, int64_t rank, Tensor *self, WindowOptions options,
                          bool ceil_mode, bool with_indices);
Tensors *adaptive_max_pool(const char *name, int64_t rank, Tensor *self, IntList output_size,
                           bool with_indices);

Tensor *sliding_average_pool(const char *name, int64_t rank, Tensor *self, WindowOptions options,
                             bool ceil_mode, bool count_include_pad, OptionalInt divisor);
Tensor *adaptive_average_pool(const char *name, int64_t rank, Tensor *self, IntList output_size);
