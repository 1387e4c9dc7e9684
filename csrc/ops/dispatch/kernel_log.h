// Tells the compiler which kernels an operator comes down to. While `kernel_log` is a list, the
// kernels that can be fused add a tuple to it when they are called on the meta device.
#pragma once

#include "core/params/pointwise.h"
#include "core/params/reduce.h"
#include "tensor/tensor.h"

extern _Thread_local PyObject *kernel_log;

#define POINTWISE_CAPSULE "mytorch.PointwiseKernel"

// Each tuple starts with its kind, the running primitive's name, the result and the inputs.
bool log_pointwise(const PointwiseKernel *kernel, Tensor *out, TensorList inputs, DType common,
                   const Scalar *scalars);
bool log_copy(Tensor *out, Tensor *in);
bool log_reduce(Tensor *out, TensorList inputs, ReduceParams params); // the second is the centres
