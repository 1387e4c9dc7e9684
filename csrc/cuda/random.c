// Random numbers from Philox.
#include "generated/cuda/random.h"

#include "cuda/kernels/random.h"
#include "cuda/philox.h"

static bool is_dense_array(In array) {
    return array->contiguous || strides_are_dense(array_shape(array), array->strides);
}

static Status draw_dense(void *data, DType dtype, int64_t numel, Distribution distribution,
                         Philox *philox) {
    DrawArguments a = {data, numel, .distribution = distribution};
    TRY_STATUS(philox_ticket(philox, &a.ticket));
    DrawKind kind = distribution.kind;
    bool wide = kind == DRAW_INTEGERS || kind == DRAW_GEOMETRIC ||
                (kind != DRAW_BERNOULLI && dtype == DTYPE_FLOAT64);
    int each = wide ? 2 : 4;
    Program program = {"draw", "draw", {dtype, wide ? DTYPE_FLOAT64 : DTYPE_FLOAT32}, {kind, each}};
    return cuda_launch(&program, grid_for(ceil_div(numel, each), RANDOM_THREADS), RANDOM_THREADS,
                       &a);
}

KERNEL(draw, Out out, Distribution distribution, RandomState *state) {
    if (out->numel == 0)
        return STATUS_OK;
    if (is_dense_array(out))
        return draw_dense(out->data, out->dtype, out->numel, distribution, state->philox);
    CUDA_SCRATCH void *room = cuda_scratch(out->numel * dtype_size(out->dtype));
    if (!room)
        return latest_status();
    TRY_STATUS(draw_dense(room, out->dtype, out->numel, distribution, state->philox));
    Array drawn;
    array_init(&drawn, room, out->dtype, array_shape(out), NULL);
    return cuda_copy(out, &drawn);
}

// The order of random 64-bit keys. Ties are too rare to bias it.
KERNEL(permutation, Out out, RandomState *state) {
    if (out->numel == 0)
        return STATUS_OK;
    CUDA_SCRATCH int64_t *room = cuda_scratch(2 * out->numel * (int64_t)sizeof *room);
    if (!room)
        return latest_status();
    Array keys, sorted;
    array_init(&keys, room, DTYPE_INT64, INTS(out->numel), NULL);
    array_init(&sorted, room + out->numel, DTYPE_INT64, INTS(out->numel), NULL);
    TRY_STATUS(cuda_draw(&keys, (Distribution){.kind = DRAW_INTEGERS}, state));
    return cuda_sort(&sorted, out, &keys, 0, false);
}

KERNEL(weighted_choices, Out out, In weights, RandomState *state) {
    if (out->numel == 0)
        return STATUS_OK;
    CUDA_SCRATCH double *room = cuda_scratch(weights->numel * (int64_t)sizeof *room);
    if (!room)
        return latest_status();
    int last = weights->ndim - 1;
    Array totals;
    array_init(&totals, room, DTYPE_FLOAT64, array_shape(weights), NULL);
    TRY_STATUS(cuda_scan(&totals, NULL, weights, last, REDUCE_SUM));
    ChoiceArguments a = {out->data, room, out->numel, out->sizes[last],
                         .columns = weights->sizes[last]};
    TRY_STATUS(philox_ticket(state->philox, &a.ticket));
    return cuda_launch(&(Program){"choose", "weighted_choices", .types = {weights->dtype}},
                       grid_for(a.numel, RANDOM_THREADS), RANDOM_THREADS, &a);
}

// Reports a fault, in the words of `rule`, for a NaN or a value outside [low, high].
KERNEL(check_range, In values, double low, double high, const char *rule) {
    CUDA_SCRATCH void *room = NULL;
    if (!is_dense_array(values)) {
        if (!(room = cuda_scratch(values->numel * dtype_size(values->dtype))))
            return latest_status();
        Array packed;
        array_init(&packed, room, values->dtype, array_shape(values), NULL);
        TRY_STATUS(cuda_copy(&packed, values));
    }
    RangeArguments a = {room ? room : values->data,
                        values->numel,
                        low,
                        high,
                        cuda_fault_slot(),
                        cuda_fault_code(STATUS_RUNTIME_ERROR, rule)};
    return cuda_launch(&(Program){"choose", "check_range", .types = {values->dtype}},
                       grid_for(a.numel, RANDOM_THREADS), RANDOM_THREADS, &a);
}
