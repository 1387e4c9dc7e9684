// A recurrent layer as one node. The input's product and the weights' gradients are single products
// over all the steps, which leaves each step one product and one pass over its gates.
#include "generated/ops/recurrent/layer.h"

#include "ops/recurrent/recurrent.h"

// From this many steps the CPU's kernel earns back the packing of the weights.
enum { PACKED_STEPS = 4 };

static bool has_kernel(const Tensor *gates, const Recurrence *r) {
    return gates->device.type == DEVICE_CPU && gates->dtype == DTYPE_FLOAT32 &&
           step_count(r) >= PACKED_STEPS;
}

// The steps compute in the arithmetic type. Only a GPU gains from 16 bits in the large products.
static DType product_dtype(const Tensor *input) {
    return input->device.type == DEVICE_CUDA ? input->dtype : arithmetic_dtype(input->dtype);
}

// Contiguous, in the arithmetic type.
static Tensor *working_form(Tensor *tensor, bool copy) {
    DType dtype = arithmetic_dtype(tensor->dtype);
    if (!copy && tensor->contiguous && tensor->dtype == dtype && !tensor->neg)
        return RETAIN(tensor);
    return mt_to_dtype(tensor, dtype, false, true, FORMAT_CONTIGUOUS);
}

static Tensor *empty_rows(int64_t rows, const Tensor *like) {
    return tensor_empty(INTS(rows, like->sizes[1]), like->dtype, like->device);
}

static Tensor *input_product(Tensor *input, Tensor *weight, Tensor *bias) {
    DType dtype = product_dtype(input);
    OWNED Tensor *x = TRY(with_dtype(input, dtype));
    OWNED Tensor *w = TRY(with_dtype(weight, dtype));
    OWNED Tensor *b = bias ? TRY(with_dtype(bias, dtype)) : NULL;
    OWNED Tensor *sums = TRY(mt_linear(x, w, b));
    return working_form(sums, false);
}

static bool run_steps(Tensor *gates, Tensor *hidden, Tensor *cell, Tensor *output, Tensor *previous,
                      Tensor *kept, Tensor *weight, Tensor *bias, Recurrence r) {
    if (has_kernel(gates, &r))
        return run_recur(gates, hidden, cell, output, previous, kept, weight, bias, r);
    if (is_meta(gates))
        return true;
    int64_t units = hidden->sizes[1];
    FOR_EACH_STEP(step, &r, r.reverse) {
        int64_t rows = step.count, first = step.first, slot = r.saves ? first : 0;
        OWNED Tensor *running = TRY(mt_narrow(hidden, 0, 0, rows));
        OWNED Tensor *sums = TRY(mt_linear(running, weight, bias));
        if (r.kind == CELL_LSTM)
            TRY(run_lstm_step(rows, units, gates, hidden, cell, output, previous, kept, sums, first,
                              slot));
        else if (r.kind == CELL_GRU)
            TRY(run_gru_step(rows, units, gates, hidden, output, previous, kept, sums, first,
                             slot));
        else
            TRY(run_elman_step(rows, units, gates, hidden, output, previous, sums, first, slot,
                               r.kind == CELL_RELU));
    }
    return true;
}

static bool run_steps_back(Tensor *grad_gates, Tensor *grad_recurrent, Tensor *grad_hidden,
                           Tensor *grad_cell, Tensor *grad_output, Tensor *gates, Tensor *previous,
                           Tensor *kept, Tensor *weight, Recurrence r) {
    if (has_kernel(gates, &r))
        return run_recur_back(grad_gates, grad_recurrent, grad_hidden, grad_cell, grad_output,
                              gates, previous, kept, weight, r);
    if (is_meta(gates))
        return true;
    int64_t units = grad_hidden->sizes[1];
    FOR_EACH_STEP(step, &r, !r.reverse) {
        int64_t rows = step.count, first = step.first;
        if (r.kind == CELL_LSTM)
            TRY(run_lstm_step_back(rows, units, grad_gates, grad_hidden, grad_cell, grad_output,
                                   gates, kept, first));
        else if (r.kind == CELL_GRU)
            TRY(run_gru_step_back(rows, units, grad_gates, grad_recurrent, grad_hidden, grad_output,
                                  gates, previous, kept, first));
        else
            TRY(run_elman_step_back(rows, units, grad_gates, grad_hidden, grad_output, gates, first,
                                    r.kind == CELL_RELU));
        OWNED Tensor *running = TRY(mt_narrow(grad_hidden, 0, 0, rows));
        OWNED Tensor *grad = TRY(mt_narrow(grad_recurrent, 0, first, rows));
        DISCARD(mt_addmm_(running, grad, weight, scalar_int(1), scalar_int(1)));
    }
    return true;
}

static Tensor *product_in(DType dtype, Tensor *a, bool transposes_a, Tensor *b) {
    OWNED Tensor *left = TRY(with_dtype(a, dtype));
    OWNED Tensor *right = TRY(with_dtype(b, dtype));
    if (transposes_a)
        REPLACE(left, TRY(mt_t(left)));
    return mt_mm(left, right);
}

static Tensors *layer_grads(Tensor *grad_output, Tensor *grad_hidden, Tensor *grad_cell,
                            Tensor *gates, Tensor *previous, Tensor *kept, Tensor *input,
                            Tensor *hx, Tensor *cx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                            Tensor *b_hh, IntList batch_sizes, int64_t kind, bool reverse,
                            uint32_t needs) {
    Recurrence r = {(CellKind)kind, reverse, true, batch_sizes, hx->sizes[0], input->sizes[0]};
    if (is_recording())
        return composed_layer_grads(TENSORS(grad_output, grad_hidden, grad_cell),
                                    (Tensor *[]){input, hx, cx, w_ih, w_hh, b_ih, b_hh, NULL}, r,
                                    needs);
    OWNED Tensor *by_output = TRY(working_form(grad_output, false));
    OWNED Tensor *by_hidden = TRY(working_form(grad_hidden, true));
    OWNED Tensor *by_cell = cx ? TRY(working_form(grad_cell, true)) : NULL;
    OWNED Tensor *by_gates = TRY(empty_rows(r.rows, gates));
    OWNED Tensor *by_recurrent =
        TRY(kind == CELL_GRU ? empty_rows(r.rows, gates) : RETAIN(by_gates));
    OWNED Tensor *weight = TRY(working_form(w_hh, false));
    // A saved-tensor hook may have given these back in another layout.
    OWNED Tensor *own_gates = TRY(working_form(gates, false));
    OWNED Tensor *own_previous = TRY(working_form(previous, false));
    OWNED Tensor *own_kept = kept ? TRY(working_form(kept, false)) : NULL;
    TRY(run_steps_back(by_gates, by_recurrent, by_hidden, by_cell, by_output, own_gates,
                       own_previous, own_kept, weight, r));

    DType dtype = product_dtype(input);
    OWNED Tensors *grads = TRY(PACK(NULL, by_hidden, by_cell, NULL, NULL, NULL, NULL));
    if (has_bit(needs, INPUT))
        TRY(tensors_put(grads, INPUT, product_in(dtype, by_gates, false, w_ih)));
    if (has_bit(needs, W_IH))
        TRY(tensors_put(grads, W_IH, product_in(dtype, by_gates, true, input)));
    if (has_bit(needs, W_HH))
        TRY(tensors_put(grads, W_HH, product_in(dtype, by_recurrent, true, previous)));
    if (has_bit(needs, B_IH))
        TRY(tensors_put(grads, B_IH, mt_sum(by_gates, INTS(0), DROP_DIM, DTYPE_NONE)));
    if (has_bit(needs, B_HH))
        TRY(tensors_put(grads, B_HH,
                        by_recurrent == by_gates && has_bit(needs, B_IH)
                            ? mt_clone(tensors_at(grads, B_IH), FORMAT_PRESERVE)
                            : mt_sum(by_recurrent, INTS(0), DROP_DIM, DTYPE_NONE)));
    return RETAIN(grads);
}

/* op _recurrence(Tensor input, Tensor hx, Tensor? cx, Tensor w_ih, Tensor w_hh, Tensor? b_ih,
 *                Tensor? b_hh, int[]? batch_sizes, int kind, bool reverse, bool saves)
 *     -> (Tensor output, Tensor hidden, Tensor cell, Tensor gates, Tensor previous, Tensor kept)
 *   forms:    none
 *   node:     RnnLayerBackward0
 *   constant: gates previous kept
 *   d input, hx, cx, w_ih, w_hh, b_ih, b_hh: layer_grads(grad_output, grad_hidden, grad_cell, gates,
 *       previous, kept, input, hx, cx, w_ih, w_hh, b_ih, b_hh, batch_sizes, kind, reverse, needs)
 */
static Tensors *recurrence(Tensor *input, Tensor *hx, Tensor *cx, Tensor *w_ih, Tensor *w_hh,
                           Tensor *b_ih, Tensor *b_hh, IntList batch_sizes, int64_t kind,
                           bool reverse, bool saves) {
    Recurrence r = {(CellKind)kind, reverse, saves, batch_sizes, hx->sizes[0], input->sizes[0]};
    OWNED Tensor *gates = TRY(input_product(input, w_ih, b_ih));
    OWNED Tensor *hidden = TRY(working_form(hx, true));
    OWNED Tensor *cell = cx ? TRY(working_form(cx, true)) : NULL;
    OWNED Tensor *weight = TRY(with_dtype(w_hh, gates->dtype));
    OWNED Tensor *bias = b_hh ? TRY(working_form(b_hh, false)) : NULL;
    OWNED Tensor *output = TRY(empty_rows(r.rows, hidden));
    OWNED Tensor *previous = TRY(empty_rows(saves ? r.rows : r.batch, hidden));
    OWNED Tensor *kept = kind >= CELL_GRU ? TRY(tensor_empty_like(previous)) : NULL;
    TRY(run_steps(gates, hidden, cell, output, previous, kept, weight, bias, r));
    DType dtype = (cx ? cx : hx)->dtype;
    REPLACE(output, TRY(with_dtype(output, dtype)));
    REPLACE(hidden, TRY(with_dtype(hidden, dtype)));
    if (cell)
        REPLACE(cell, TRY(with_dtype(cell, dtype)));
    return PACK(output, hidden, cell, gates, previous, kept);
}

Tensors *recurrent_layer(Tensor *const *operands, Recurrence r) {
    if (operands[W_HR] || is_complex(operands[INPUT]->dtype))
        return composed_layer(operands, r);
    return mt__recurrence(operands[INPUT], operands[HIDDEN], operands[CELL], operands[W_IH],
                          operands[W_HH], operands[B_IH], operands[B_HH], r.batch_sizes, r.kind,
                          r.reverse, is_recording());
}

#include "generated/ops/recurrent/layer.inc"
