// How tensors are tied to the graph, through views and in-place writes too.
#pragma once

#include "autograd/node.h"

// Where the tensor's gradient goes. The edge holds a new reference, or no node.
bool gradient_edge(Tensor *tensor, Edge *edge);

// Makes the tensor output `index` of the node.
bool set_history(Tensor *tensor, Node *node, int index);

// Makes it a leaf that needs no gradient.
bool clear_history(Tensor *tensor);

// As set_history(), after an in-place write. For a view it rewrites the history of the base.
bool rebase_history(Tensor *tensor, Node *node, int index);

// Marks `view` as showing the data of `source`.
void track_view(Tensor *view, Tensor *source, ViewOrigin origin);

// For a view that a custom Function returns: replaying it would skip the Function's backward.
void seal_view(Tensor *view);

// Gives a view a new grad_fn if its base has been written in place. Call before reading grad_fn.
bool refresh_view(Tensor *view);

// Refuses an in-place write that autograd could not follow. `recorded`: the write will be.
bool check_in_place(Tensor *tensor, bool recorded);

// accumulate.c

Node *accumulator_of(Tensor *leaf);

// Makes the graphs that lead to the leaf raise, as it is about to become another tensor.
void poison_accumulator(Tensor *leaf);

// Adds `*grad` to the tensor's .grad. It may take the reference over, and then clears `*grad`.
bool accumulate_grad(Tensor *tensor, Tensor **grad);

// Whether this reference is the only way to the tensor's memory, which can therefore be reused.
static inline bool is_sole_owner(Tensor *tensor) {
    return Py_REFCNT(tensor) == 1 && tensor->storage->references == 1 &&
           tensor->storage->resizable && !tensor->weaklist && Py_TYPE(tensor) == tensor_class &&
           !tensor->conj && !tensor->neg && !tensor->wrapped && !tensor->inference &&
           !needs_grad(tensor) && is_dense(tensor);
}
