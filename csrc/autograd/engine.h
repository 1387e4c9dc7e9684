// The backward pass. It runs on the calling thread, without recursion.
#pragma once

#include "tensor/tuple.h"

typedef struct {
    TensorList roots;
    Tensor *const *root_grads;
    TensorList inputs; // none: every leaf
    bool retain_graph, create_graph;
    Tensors *captured; // if set, the inputs' gradients go here and not into .grad
} BackwardRequest;

bool run_backward(const BackwardRequest *request);
