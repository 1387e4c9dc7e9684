// Tensors' bytes on their way between devices.
#pragma once

#include "tensor/tensor.h"

bool is_page_locked(const Tensor *self);

// An uninitialised CPU tensor in pinned memory.
Tensor *tensor_empty_pinned(IntList sizes, const int64_t *strides, DType dtype);

// Between dense tensors of one shape, layout and dtype, on different devices.
bool transfer_bytes(Tensor *to, Tensor *from, bool non_blocking);

// The first element as it is stored. It waits for a GPU.
bool load_first_element(Tensor *self, Scalar *value);
