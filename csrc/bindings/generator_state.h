// A generator's position as a tensor of bytes, laid out as PyTorch does.
#pragma once

#include "core/params/random.h"
#include "tensor/tensor.h"

Tensor *store_state(const RandomState *state);
bool load_state(RandomState *state, PyObject *bytes); // a failure changes nothing
bool check_offset(uint64_t offset);
