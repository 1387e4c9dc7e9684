// Tensors that a node keeps for its backward pass.
#pragma once

#include "tensor/tensor.h"

typedef enum __attribute__((packed)) {
    SAVED_NOTHING, // an optional tensor that was absent
    SAVED_INPUT,   // the tensor itself
    SAVED_OUTPUT,  // an alias without history: the output would own its own node
    SAVED_OUTLINE, // geometry only, which outlasts a backward pass
} SavedKind;

typedef struct {
    union { // NULL once released
        Tensor *tensor;
        PyObject *parcel; // if `packed`: (unpack hook, what the pack hook returned, node or None)
    };
    int64_t version;
    uint64_t signature;
    int32_t output_index;
    SavedKind kind;
    bool packed;
} Saved;

// Takes this thread's (pack, unpack) pair, or NULL.
void set_saved_tensor_hooks(PyObject *pair);

// `tensor` may be NULL.
bool save_input(Saved *saved, Tensor *tensor);
bool save_output(Saved *saved, Tensor *tensor, int index);
bool save_outline(Saved *saved, const Tensor *tensor);

// Puts a new reference in `tensor`, or NULL for an absent one.
bool saved_unpack(const Saved *saved, Node *owner, Tensor **tensor);

// The same for Python code: it always has its history, and may have any shape.
bool saved_expose(const Saved *saved, Node *owner, Tensor **tensor);

void saved_release(Saved *saved);
