// One step of a recurrent layer, between its products. A row is a sequence, and a column a unit.
//
// `hidden`, `cell`, `recurrent` (the hidden state's product) and their gradients have a row per
// sequence. The other arrays have all the steps, and this one starts at row `first`, or at `slot` in
// `previous` (the hidden state before the step) and `kept`. `gates` comes in as the input's product.
#include "math/scalar/real.h"

// `kept` is the cell state before the step.
ITEMWISE(lstm_step, floating, real *gates, real *hidden, real *cell, real *output, real *previous,
         real *kept, const real *recurrent, int64_t first, int64_t slot) {
    int64_t at = row * columns + column, own = 4 * (first + row) * columns + column;
    const real *other = recurrent + 4 * row * columns + column;
    real enter = mt_sigmoid(gates[own] + other[0]);
    real retain = mt_sigmoid(gates[own + columns] + other[columns]);
    real fresh = mt_tanh(gates[own + 2 * columns] + other[2 * columns]);
    real leave = mt_sigmoid(gates[own + 3 * columns] + other[3 * columns]);
    real before = cell[at], after = retain * before + enter * fresh;
    real shown = leave * mt_tanh(after);
    gates[own] = enter;
    gates[own + columns] = retain;
    gates[own + 2 * columns] = fresh;
    gates[own + 3 * columns] = leave;
    previous[slot * columns + at] = hidden[at];
    kept[slot * columns + at] = before;
    cell[at] = after;
    hidden[at] = shown;
    output[first * columns + at] = shown;
}

// Each backward step leaves in `grad_hidden` what does not pass through the recurrent product.
ITEMWISE(lstm_step_back, floating, real *grad_gates, real *grad_hidden, real *grad_cell,
         const real *grad_output, const real *gates, const real *kept, int64_t first) {
    int64_t at = row * columns + column, own = 4 * (first + row) * columns + column;
    real enter = gates[own], retain = gates[own + columns];
    real fresh = gates[own + 2 * columns], leave = gates[own + 3 * columns];
    real before = kept[first * columns + at], squashed = mt_tanh(retain * before + enter * fresh);
    real grad = grad_hidden[at] + grad_output[first * columns + at];
    real inner = grad_cell[at] + grad * leave * (1 - squashed * squashed);
    grad_gates[own] = inner * fresh * enter * (1 - enter);
    grad_gates[own + columns] = inner * before * retain * (1 - retain);
    grad_gates[own + 2 * columns] = inner * enter * (1 - fresh * fresh);
    grad_gates[own + 3 * columns] = grad * squashed * leave * (1 - leave);
    grad_cell[at] = inner * retain;
    grad_hidden[at] = 0;
}

// `kept` is the part of the recurrent product that the reset gate scales.
ITEMWISE(gru_step, floating, real *gates, real *hidden, real *output, real *previous, real *kept,
         const real *recurrent, int64_t first, int64_t slot) {
    int64_t at = row * columns + column, own = 3 * (first + row) * columns + column;
    const real *other = recurrent + 3 * row * columns + column;
    real reset = mt_sigmoid(gates[own] + other[0]);
    real retain = mt_sigmoid(gates[own + columns] + other[columns]);
    real memory = other[2 * columns], fresh = mt_tanh(gates[own + 2 * columns] + reset * memory);
    real before = hidden[at], after = fresh + retain * (before - fresh);
    gates[own] = reset;
    gates[own + columns] = retain;
    gates[own + 2 * columns] = fresh;
    previous[slot * columns + at] = before;
    kept[slot * columns + at] = memory;
    hidden[at] = after;
    output[first * columns + at] = after;
}

// Only here do the two products' gradients differ. Both have all the steps.
ITEMWISE(gru_step_back, floating, real *grad_gates, real *grad_recurrent, real *grad_hidden,
         const real *grad_output, const real *gates, const real *previous, const real *kept,
         int64_t first) {
    int64_t at = row * columns + column, own = 3 * (first + row) * columns + column;
    real reset = gates[own], retain = gates[own + columns], fresh = gates[own + 2 * columns];
    real grad = grad_hidden[at] + grad_output[first * columns + at];
    real by_fresh = grad * (1 - retain) * (1 - fresh * fresh);
    real by_reset = by_fresh * kept[first * columns + at] * reset * (1 - reset);
    real by_retain = grad * (previous[first * columns + at] - fresh) * retain * (1 - retain);
    grad_gates[own] = by_reset;
    grad_gates[own + columns] = by_retain;
    grad_gates[own + 2 * columns] = by_fresh;
    grad_recurrent[own] = by_reset;
    grad_recurrent[own + columns] = by_retain;
    grad_recurrent[own + 2 * columns] = by_fresh * reset;
    grad_hidden[at] = grad * retain;
}

ITEMWISE(elman_step, floating, real *gates, real *hidden, real *output, real *previous,
         const real *recurrent, int64_t first, int64_t slot, int32_t rectified) {
    int64_t at = row * columns + column, own = first * columns + at;
    real sum = gates[own] + recurrent[at], squashed = mt_tanh(sum), positive = sum < 0 ? 0 : sum;
    real after = rectified ? positive : squashed;
    previous[slot * columns + at] = hidden[at];
    gates[own] = after;
    hidden[at] = after;
    output[own] = after;
}

ITEMWISE(elman_step_back, floating, real *grad_gates, real *grad_hidden, const real *grad_output,
         const real *gates, int64_t first, int32_t rectified) {
    int64_t at = row * columns + column, own = first * columns + at;
    real grad = grad_hidden[at] + grad_output[own], after = gates[own];
    real if_rectified = after <= 0 ? 0 : grad, if_squashed = grad * (1 - after * after);
    grad_gates[own] = rectified ? if_rectified : if_squashed;
    grad_hidden[at] = 0;
}
