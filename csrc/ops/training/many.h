// Lists of tensors for the kernels that walk many dense tensors in one pass.
#pragma once

#include "ops/op.h"

// Each tensor, or a copy of it where it is not dense with the strides of its model. Tensor i has
// models[i % models.count] as its model; without models, any dense tensor will do.
Tensors *packed_like(TensorList tensors, TensorList models);

// Copies back into the tensors for which packed_like() made copies.
bool write_back(TensorList tensors, Tensors *packed);

// A flag or scale of GradScaler: one element of the given dtype. It may be absent.
bool check_single(const char *name, const char *parameter, const Tensor *tensor, DType dtype);
