// A recurrent layer from ordinary operators: for second derivatives, complex numbers and projections.
#include "generated/ops/recurrent/composed.h"

#include "autograd/engine.h"
#include "autograd/history.h"
#include "ops/recurrent/recurrent.h"

Tensor *with_dtype(Tensor *tensor, DType dtype) {
    return tensor->dtype == dtype ? RETAIN(tensor)
                                  : mt_to_dtype(tensor, dtype, false, false, FORMAT_NONE);
}

static Tensors *lstm_gates(Tensor *sums, Tensor *cell, Tensor *projection) {
    OWNED Tensors *parts = TRY(mt_chunk(sums, 4, 1));
    OWNED Tensor *enter = TRY(mt_sigmoid(tensors_at(parts, 0)));
    OWNED Tensor *retain = TRY(mt_sigmoid(tensors_at(parts, 1)));
    OWNED Tensor *fresh = TRY(mt_tanh(tensors_at(parts, 2)));
    OWNED Tensor *leave = TRY(mt_sigmoid(tensors_at(parts, 3)));
    OWNED Tensor *after = TRY(mt_mul(retain, cell));
    REPLACE(after, TRY(mt_addcmul(after, enter, fresh, scalar_int(1))));
    OWNED Tensor *shown = TRY(mt_tanh(after));
    REPLACE(shown, TRY(mt_mul(leave, shown)));
    if (projection)
        REPLACE(shown, TRY(mt_linear(shown, projection, NULL)));
    return PACK(shown, after);
}

static Tensors *gru_gates(Tensor *projected, Tensor *recurrent, Tensor *hidden) {
    OWNED Tensors *own = TRY(mt_chunk(projected, 3, 1));
    OWNED Tensors *other = TRY(mt_chunk(recurrent, 3, 1));
    OWNED Tensor *reset = TRY(mt_add(tensors_at(own, 0), tensors_at(other, 0)));
    REPLACE(reset, TRY(mt_sigmoid(reset)));
    OWNED Tensor *retain = TRY(mt_add(tensors_at(own, 1), tensors_at(other, 1)));
    REPLACE(retain, TRY(mt_sigmoid(retain)));
    OWNED Tensor *fresh =
        TRY(mt_addcmul(tensors_at(own, 2), reset, tensors_at(other, 2), scalar_int(1)));
    REPLACE(fresh, TRY(mt_tanh(fresh)));
    OWNED Tensor *after = TRY(mt_sub(hidden, fresh));
    REPLACE(after, TRY(mt_addcmul(fresh, retain, after, scalar_int(1))));
    return PACK(after);
}

static Tensor *first_rows(Tensor *state, int64_t count) {
    return count == state->sizes[0] ? RETAIN(state) : mt_narrow(state, 0, 0, count);
}

// The next states of the sequences that `projected` has rows for.
static Tensors *advance(CellKind kind, Tensor *projected, Tensors *operands) {
    OWNED Tensor *hidden = TRY(first_rows(tensors_at(operands, HIDDEN), projected->sizes[0]));
    OWNED Tensor *sums =
        TRY(mt_linear(hidden, tensors_at(operands, W_HH), tensors_at(operands, B_HH)));
    if (kind == CELL_GRU)
        return gru_gates(projected, sums, hidden);
    REPLACE(sums, TRY(mt_add(projected, sums)));
    if (kind == CELL_LSTM) {
        OWNED Tensor *cell = TRY(first_rows(tensors_at(operands, CELL), projected->sizes[0]));
        return lstm_gates(sums, cell, tensors_at(operands, W_HR));
    }
    OWNED Tensor *after = TRY(kind == CELL_RELU ? mt_relu(sums) : mt_tanh(sums));
    return PACK(after);
}

static Tensor *with_first_rows(Tensor *state, Tensor *rows) {
    int64_t count = rows->sizes[0];
    if (count == state->sizes[0])
        return RETAIN(rows);
    OWNED Tensor *idle = TRY(mt_narrow(state, 0, count, state->sizes[0] - count));
    return mt_cat(TENSORS(rows, idle), 0);
}

Tensors *composed_layer(Tensor *const *operands, Recurrence r) {
    OWNED Tensors *wide = TRY(tensors_new(OPERAND_COUNT));
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (operands[i])
            TRY(tensors_put(wide, i,
                            with_dtype(operands[i], arithmetic_dtype(operands[i]->dtype))));
    OWNED Tensor *projected =
        TRY(mt_linear(tensors_at(wide, INPUT), tensors_at(wide, W_IH), tensors_at(wide, B_IH)));
    OWNED Tensors *steps =
        TRY(r.batch_sizes.count >= 0 ? mt_split_with_sizes(projected, r.batch_sizes, 0)
                                     : mt_split(projected, max_int(r.batch, 1), 0));
    int64_t count = tensors_count(steps);
    OWNED Tensors *outputs = TRY(tensors_new(count));
    for (int64_t done = 0; done < count; done++) {
        int64_t time = r.reverse ? count - 1 - done : done;
        OWNED Tensors *states = TRY(advance(r.kind, tensors_at(steps, time), wide));
        tensors_put(outputs, time, RETAIN(tensors_at(states, 0)));
        for (int i = 0; i < tensors_count(states); i++)
            TRY(tensors_put(wide, HIDDEN + i,
                            with_first_rows(tensors_at(wide, HIDDEN + i), tensors_at(states, i))));
    }
    DType dtype = state_dtype(operands), shown = operands[W_HR] ? operands[W_HR]->dtype : dtype;
    OWNED Tensor *output = TRY(mt_cat(tensors_list(outputs), 0));
    REPLACE(output, TRY(with_dtype(output, shown)));
    OWNED Tensor *hidden = TRY(with_dtype(tensors_at(wide, HIDDEN), shown));
    OWNED Tensor *cell = operands[CELL] ? TRY(with_dtype(tensors_at(wide, CELL), dtype)) : NULL;
    return PACK(output, hidden, cell);
}

typedef struct {
    Endpoint items[OPERAND_COUNT];
    int count;
} Ends;

static void release_ends(Ends *ends) {
    for (int i = 0; i < ends->count; i++) {
        Py_XDECREF(ends->items[i].edge.node);
        Py_XDECREF(ends->items[i].grad);
    }
}

static bool add_end(Ends *ends, Tensor *tensor, Tensor *grad) {
    Endpoint *end = &ends->items[ends->count++];
    end->grad = RETAIN(grad);
    return gradient_edge(tensor, &end->edge);
}

// Operands may be one tensor, or depend on each other, so each gets a node of its own to stop at.
static Tensor *stand_in(Tensor *operand) {
    if (needs_grad(operand))
        return mt_view(operand, shape_of(operand));
    Tensor *leaf = TRY(tensor_alias(operand));
    leaf->requires_grad = true;
    return leaf;
}

// Runs the layer again, and a backward pass of its own through that.
Tensors *composed_layer_grads(TensorList grads, Tensor *const *operands, Recurrence r,
                              uint32_t needs) {
    __attribute__((cleanup(release_ends))) Ends roots = {0}, inputs = {0};
    OWNED Tensors *owner = TRY(tensors_new(OPERAND_COUNT));
    Tensor *own[OPERAND_COUNT];
    memcpy(own, operands, sizeof own);
    FOR_EACH_BIT (i, needs) {
        own[i] = TRY(stand_in(operands[i]));
        tensors_put(owner, i, own[i]);
        TRY(add_end(&inputs, own[i], NULL));
    }
    OWNED Tensors *results = TRY(composed_layer(own, r));
    for (int i = 0; i < grads.count; i++)
        if (grads.items[i])
            TRY(add_end(&roots, tensors_at(results, i), grads.items[i]));
    TRY(run_backward(&(BackwardRequest){.roots = {roots.items, roots.count},
                                        .inputs = {inputs.items, inputs.count},
                                        .retain_graph = true,
                                        .create_graph = true,
                                        .captures = true}));
    Tensor *found[W_HR] = {0};
    const Endpoint *input = inputs.items;
    FOR_EACH_BIT (i, needs) {
        found[i] = input++->grad;
    }
    return tensors_from((TensorList){found, W_HR});
}
