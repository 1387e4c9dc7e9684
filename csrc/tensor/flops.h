// The floating-point operations of the kernels that multiply matrices, two for each multiply-add.
// The launcher of a kernel `k` reports `flops_of_k`, whose parameters it fills by name.
#pragma once

#include "core/params/window.h"
#include "tensor/tensor.h"

static inline double flops_of_matmul(Tensor *out, Tensor *a) {
    return 2.0 * (double)out->numel * (double)a->sizes[a->ndim - 1];
}

static inline double flops_of_convolution(const Convolution *shape) {
    return 2.0 * (double)shape->batch * (double)shape->out_channels * (double)shape->in_channels /
           (double)shape->groups * (double)WINDOW_VOLUME(&shape->window, kernel) *
           (double)WINDOW_VOLUME(&shape->window, output);
}

static inline double flops_of_convolution_backward(Tensor *grad_input, Tensor *grad_weight,
                                                   const Convolution *shape) {
    return (!!grad_input + !!grad_weight) * flops_of_convolution(shape);
}

// One product of the scores' shape for each column of `operand`.
static inline double flops_over_scores(Tensor *query, Tensor *key, Tensor *operand) {
    return 2.0 * (double)product(query->sizes, 0, 3) * (double)key->sizes[2] *
           (double)operand->sizes[3];
}

static inline double flops_of_attention(Tensor *query, Tensor *key, Tensor *value) {
    return flops_over_scores(query, key, key) + flops_over_scores(query, key, value);
}

// The scores are computed again.
static inline double flops_of_attention_backward(Tensor *query, Tensor *key, Tensor *value) {
    return 2 * flops_of_attention(query, key, value) + flops_over_scores(query, key, key);
}

static inline double flops_of_recur(Tensor *gates, Tensor *weight) {
    return 2.0 * (double)gates->numel * (double)weight->sizes[1];
}

static inline double flops_of_recur_back(Tensor *grad_gates, Tensor *weight) {
    return flops_of_recur(grad_gates, weight);
}
