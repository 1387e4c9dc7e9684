// The few operators that autograd and autocast need. ops/for_autograd.c supplies them, so that
// includes keep pointing down. All of them are recorded when grad mode is on.
#pragma once

#include "tensor/tensor.h"

Tensor *grad_add(Tensor *a, Tensor *b);
bool grad_add_to(Tensor *total, Tensor *term);
bool grad_copy_to(Tensor *target, Tensor *source);
bool grad_zero(Tensor *target);
Tensor *grad_filled(IntList sizes, DType dtype, Device device, double value);
Tensor *grad_sum_to(Tensor *grad, IntList sizes);

// A cast. From complex to real it takes the real part, without a warning.
Tensor *grad_convert(Tensor *tensor, DType dtype, Device device);

// Shows of `base` what `view` shows of its own base. `shift` is how many bytes further into its
// storage `base` starts than that one.
Tensor *replay_view(Tensor *base, const Tensor *view, int64_t shift);
