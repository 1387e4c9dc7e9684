// One recurrent layer in one direction, as the files of this folder hand it to each other.
#pragma once

#include "core/params/recurrence.h"
#include "ops/op.h"

// The positions of a layer's tensors. The cell state, the biases and the projection may be absent.
enum { INPUT, HIDDEN, CELL, W_IH, W_HH, B_IH, B_HH, W_HR, OPERAND_COUNT };

// These give the output's rows, the last hidden state and the last cell state, and perhaps more.
// The operands have been checked. Under autocast the states may be wider than the rest.
Tensors *recurrent_layer(Tensor *const *operands, Recurrence r);
Tensors *composed_layer(Tensor *const *operands, Recurrence r);

// The gradients of the operands in `needs`, with a history of their own.
Tensors *composed_layer_grads(TensorList grads, Tensor *const *operands, Recurrence r,
                              uint32_t needs);

static inline DType state_dtype(Tensor *const *operands) {
    return operands[operands[CELL] ? CELL : HIDDEN]->dtype;
}

Tensor *with_dtype(Tensor *tensor, DType dtype);
