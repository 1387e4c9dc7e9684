// All the steps of a float32 recurrent layer, with the recurrent weights packed once.
//
// Sequences do not depend on each other, so a thread takes some of them through every step and
// meets no barrier. Where the batch is too small for that, the threads share each step's columns.
// Either way every sum has the same order.
#include "generated/cpu/vector/recurrence.h"

#include "core/params/recurrence.h"
#include "cpu/gemm/lanes.h"

typedef float real;
#define ITEMWISE(name, kinds, ...)                                                                 \
    INLINE void name(int64_t row, int64_t column, int64_t columns, __VA_ARGS__)
#include "math/itemwise/gates.h"

enum { TILE_ROWS = 4, TILE_VECTORS = 3, PANEL = TILE_VECTORS * LANES };
enum {
    THREAD_WORK = 96 * 1024,  // multiply-adds that pay for another thread
    CACHED_FLOATS = 64 * 1024 // weights that fit a core's L2 cache
};

// c = a * b + addend, where `b` is in panels and the others are contiguous.
typedef struct {
    const float *a, *b, *addend;
    float *c;
    int64_t rows, columns, depth, addend_step;
} Product;

INLINE void multiply_tile(int rows, int vectors, const Product *p, int64_t top, int64_t left) {
    Lanes sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int i = 0; i < rows; i++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[i][v] = (Lanes){0};
    }
    int64_t depth = p->depth, columns = p->columns, addend_step = p->addend_step;
    const float *a = p->a + top * depth, *b = p->b + left * depth;
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < depth; k++, b += PANEL) {
        Lanes row[TILE_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) row[v] = ((const Lanes *)b)[v];
        UNROLL for (int i = 0; i < rows; i++) {
            Lanes factor = splat(a[i * depth + k]);
            UNROLL for (int v = 0; v < vectors; v++) {
                sums[i][v] = multiply_add(factor, row[v], sums[i][v]);
            }
        }
    }
    const float *addend = p->addend + top * addend_step + left;
    float *c = p->c + top * columns + left;
    int last = (int)min_int(columns - left - (int64_t)(vectors - 1) * LANES, LANES);
    UNROLL for (int i = 0; i < rows; i++) {
        UNROLL for (int64_t v = 0; v < vectors; v++) {
            const float *from = addend + i * addend_step + v * LANES;
            float *to = c + i * columns + v * LANES;
            if (v < vectors - 1 || last == LANES)
                *(Lanes *)to = sums[i][v] + *(const Lanes *)from;
            else
                store_some(to, sums[i][v] + load_some(from, last), last);
        }
    }
}

INLINE void multiply_panel(int vectors, const Product *p, int64_t left) {
    int64_t top = 0;
    for (; top + TILE_ROWS <= p->rows; top += TILE_ROWS)
        multiply_tile(TILE_ROWS, vectors, p, top, left);
    if (p->rows & 2)
        multiply_tile(2, vectors, p, top, left);
    if (p->rows & 1)
        multiply_tile(1, vectors, p, p->rows - 1, left);
}

static Status multiply_panels(const void *context, int64_t begin, int64_t end) {
    const Product *p = context;
    for (int64_t left = begin * PANEL; left < end * PANEL; left += PANEL) {
        switch (ceil_div(p->columns - left, LANES)) {
        case 1: multiply_panel(1, p, left); break;
        case 2: multiply_panel(2, p, left); break;
        default: multiply_panel(TILE_VECTORS, p, left);
        }
    }
    return STATUS_OK;
}

static Status multiply(const Product *p) {
    int64_t work = max_int(p->rows, TILE_ROWS) * p->depth * PANEL; // fewer rows wait for memory
    return parallel_for(ceil_div(p->columns, PANEL), ceil_div(THREAD_WORK, work), multiply_panels,
                        p);
}

// The arrays are those of math/itemwise/gates.h. Going backward, `hidden`, `cell`, `output` and
// `recurrent` stand for their gradients.
typedef struct {
    Recurrence r;
    bool backward;
    int64_t units;
    const float *panels, *bias;
    float *gates, *hidden, *cell, *output, *previous, *kept, *recurrent, *grad_gates;
    int64_t first, base; // the step's first row, and the first sequence of this thread
} Layer;

#define EACH_UNIT(body, ...)                                                                       \
    for (int64_t row = l.base + begin; row < l.base + end; row++) {                                \
        SIMD for (int64_t unit = 0; unit < l.units; unit++) body(row, unit, l.units, __VA_ARGS__); \
    }

static Status apply_gates(const void *context, int64_t begin, int64_t end) {
    const Layer l = *(const Layer *)context;
    int64_t slot = l.r.saves ? l.first : 0;
    if (l.r.kind == CELL_LSTM) {
        EACH_UNIT(lstm_step, l.gates, l.hidden, l.cell, l.output, l.previous, l.kept, l.recurrent,
                  l.first, slot);
    } else if (l.r.kind == CELL_GRU) {
        EACH_UNIT(gru_step, l.gates, l.hidden, l.output, l.previous, l.kept, l.recurrent, l.first,
                  slot);
    } else {
        EACH_UNIT(elman_step, l.gates, l.hidden, l.output, l.previous, l.recurrent, l.first, slot,
                  l.r.kind == CELL_RELU);
    }
    return STATUS_OK;
}

static Status undo_gates(const void *context, int64_t begin, int64_t end) {
    const Layer l = *(const Layer *)context;
    if (l.r.kind == CELL_LSTM) {
        EACH_UNIT(lstm_step_back, l.grad_gates, l.hidden, l.cell, l.output, l.gates, l.kept,
                  l.first);
    } else if (l.r.kind == CELL_GRU) {
        EACH_UNIT(gru_step_back, l.grad_gates, l.recurrent, l.hidden, l.output, l.gates, l.previous,
                  l.kept, l.first);
    } else {
        EACH_UNIT(elman_step_back, l.grad_gates, l.hidden, l.output, l.gates, l.first,
                  l.r.kind == CELL_RELU);
    }
    return STATUS_OK;
}

// How many sequences hold `rows` rows between them. It balances sequences of different lengths.
static int64_t sequences_holding(const Recurrence *r, int64_t rows) {
    int64_t low = 0, high = r->batch, steps = step_count(r);
    while (low < high) {
        int64_t middle = (low + high) / 2, held = 0;
        for (int64_t time = 0; time < steps; time++)
            held += min_int(step_rows(r, time), middle);
        if (held < rows)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Status run_sequences(const void *context, int64_t begin, int64_t end) {
    Layer l = *(const Layer *)context;
    l.base = sequences_holding(&l.r, begin);
    int64_t stop = sequences_holding(&l.r, end), width = gate_count(l.r.kind) * l.units;
    float *hidden = l.hidden + l.base * l.units;
    FOR_EACH_STEP(step, &l.r, l.r.reverse != l.backward) {
        int64_t rows = min_int(step.count, stop) - l.base;
        if (rows <= 0)
            continue;
        l.first = step.first;
        if (l.backward) {
            const float *grad = l.recurrent + (l.first + l.base) * width;
            TRY_STATUS(parallel_for(rows, grain_for(width), undo_gates, &l));
            TRY_STATUS(multiply(
                &(Product){grad, l.panels, hidden, hidden, rows, l.units, width, l.units}));
        } else {
            float *sums = l.recurrent + l.base * width;
            TRY_STATUS(
                multiply(&(Product){hidden, l.panels, l.bias, sums, rows, width, l.units, 0}));
            TRY_STATUS(parallel_for(rows, grain_for(4 * width), apply_gates, &l));
        }
    }
    return STATUS_OK;
}

static Status run_layer(Layer *l, In weight) {
    Matrix matrix = {weight->data, weight->dtype, weight->strides[0], weight->strides[1]};
    int64_t depth = weight->sizes[!l->backward], columns = weight->sizes[l->backward];
    SCRATCH float *panels = TRY_SCRATCH(depth * round_up(columns, PANEL), sizeof(float));
    if (!l->backward)
        matrix = transposed(matrix);
    cpu_pack_panels(panels, PANEL, &matrix, depth, columns);
    l->panels = panels;
    l->units = weight->sizes[1];
    // A thread with sequences of its own reads all the weights, which takes rows to pay for.
    int64_t least = weight->numel <= CACHED_FLOATS ? 1 : TILE_ROWS * available_threads();
    if (l->r.batch < max_int(least, 2))
        return run_sequences(l, 0, l->r.rows);
    return parallel_for(l->r.rows, ceil_div(THREAD_WORK, weight->numel), run_sequences, l);
}

static inline float *floats_of(const Array *array) { return array ? array->data : NULL; }

// Everything is float32 and not empty, and all but `weight` is contiguous.
KERNEL(recur, Out gates, Out hidden, Out cell, Out output, Out previous, Out kept, In weight,
       In bias, Recurrence r) {
    int64_t width = weight->sizes[0];
    SCRATCH float *recurrent = TRY_SCRATCH((r.batch + 1) * width, sizeof(float));
    float *zeros = memset(recurrent + r.batch * width, 0, width * sizeof(float));
    Layer layer = {.r = r,
                   .bias = bias ? bias->data : zeros,
                   .gates = gates->data,
                   .hidden = hidden->data,
                   .cell = floats_of(cell),
                   .output = output->data,
                   .previous = previous->data,
                   .kept = floats_of(kept),
                   .recurrent = recurrent};
    return run_layer(&layer, weight);
}

// `grad_recurrent` is `grad_gates` itself, except in a GRU.
KERNEL(recur_back, Out grad_gates, Out grad_recurrent, Out grad_hidden, Out grad_cell,
       In grad_output, In gates, In previous, In kept, In weight, Recurrence r) {
    Layer layer = {.r = r,
                   .backward = true,
                   .gates = gates->data,
                   .hidden = grad_hidden->data,
                   .cell = floats_of(grad_cell),
                   .output = grad_output->data,
                   .previous = previous->data,
                   .kept = floats_of(kept),
                   .recurrent = grad_recurrent->data,
                   .grad_gates = grad_gates->data};
    return run_layer(&layer, weight);
}
