// Python code that watches or changes the gradients of a backward pass.
#pragma once

#include "autograd/node.h"
#include "tensor/tuple.h"

static inline bool has_hooks(const Node *node) {
    return node->extras || (node->variable && node->variable->grad_hooks);
}

// The table of hooks on the tensor's present value. Borrowed, and made if need be.
PyObject *hooks_of_tensor(Tensor *tensor);

// Runs the hooks of the tensors that the node produced, then fills .grad where it is retained.
bool run_tensor_hooks(Node *node, Tensor **grads);

// Calls each hook with a tuple of `grads`, which it may replace, and then `received` if given.
bool run_node_hooks(Node *node, NodeExtra kind, Tensor **grads, int count, Tensors *received);

bool run_accumulate_hooks(Tensor *leaf);

bool retain_grad(Tensor *tensor);

// For a tensor that retains its gradient, just before it becomes an output of `node`, or a leaf.
bool move_retainer(Tensor *tensor, Node *node, int index);

// Set in anomaly mode, for all threads. Its methods hear of each node's creation, results and failure.
extern PyObject *anomaly_observer;

bool tell_observer(const char *method, Node *node, Tensors *results);
COLD void tell_observer_of_failure(Node *node); // keeps the exception
