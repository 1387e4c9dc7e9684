// The optimizers' and GradScaler's kernels, which take dozens of tensors in each launch.
#include "generated/cuda/many.h"

#include "cuda/kernels/many.h"

_Static_assert(sizeof(OptimizerArguments) <= 4096 && sizeof(CountArguments) <= 4096,
               "CUDA's limit on a kernel's arguments");

static void *data_or_null(const Array *array) { return array ? array->data : NULL; }

static uint32_t dtypes_among(ArrayList arrays) {
    uint32_t dtypes = 0;
    for (int64_t i = 0; i < arrays.count; i++)
        dtypes |= 1u << real_dtype(arrays.items[i].dtype);
    return dtypes;
}

// Fills `many` with the next tensors of this dtype that are not empty, and `chosen` with their
// positions. Returns the number of blocks, which is 0 at the end.
static int64_t next_batch(Many *many, int64_t *chosen, ArrayList arrays, DType dtype,
                          int64_t *next) {
    int64_t blocks = 0;
    for (many->count = 0; *next < arrays.count && many->count < MANY_TENSORS; ++*next) {
        const Array *array = &arrays.items[*next];
        if (array->numel == 0 || real_dtype(array->dtype) != dtype)
            continue;
        int slot = many->count++;
        many->lengths[slot] = array->numel << is_complex(array->dtype);
        many->data[slot][0] = array->data;
        blocks += ceil_div(many->lengths[slot], MANY_CHUNK);
        many->block_ends[slot] = (uint32_t)blocks;
        chosen[slot] = *next;
    }
    return blocks;
}

KERNEL(unscale, OutList grads, In factor, Out found_inf, In unless) {
    UnscaleArguments a;
    a.factor = factor->data, a.unless = data_or_null(unless), a.found_inf = data_or_null(found_inf);
    int64_t chosen[MANY_TENSORS], blocks;
    FOR_EACH_BIT (dtype, dtypes_among(grads))
        for (int64_t next = 0; (blocks = next_batch(&a.grads, chosen, grads, dtype, &next));)
            TRY_STATUS(cuda_launch(&(Program){"loss_scale", "unscale", .types = {dtype}},
                                   GRID(blocks), MANY_THREADS, &a));
    return STATUS_OK;
}

KERNEL(update_scale, Out scale, Out tracker, In found_inf, double growth, double backoff,
       int64_t interval) {
    ScaleArguments a = {scale->data, tracker->data, found_inf->data, growth, backoff, interval};
    return cuda_launch(&(Program){"loss_scale", "update_scale", .types = {DTYPE_FLOAT32}}, GRID(1),
                       1, &a);
}

static Status count_steps(Program program, ArrayList counters, const float *found_inf) {
    program.function = "count_steps";
    CountArguments a;
    a.found_inf = found_inf;
    for (int64_t first = 0; first < counters.count; first += MOST_COUNTERS) {
        a.count = (int32_t)min_int(counters.count - first, MOST_COUNTERS);
        for (int i = 0; i < a.count; i++)
            a.counters[i] = counters.items[first + i].data;
        TRY_STATUS(cuda_launch(&program, GRID(1), MANY_THREADS, &a));
    }
    return STATUS_OK;
}

KERNEL(optimizer_step, OutList params, InList grads, OutList states, OutList counters, In found_inf,
       In lr, const OptimizerStep *step) {
    DType counter = counters.count ? counters.items[0].dtype : DTYPE_NONE;
    for (int64_t i = 0; i < counters.count; i++)
        if (counters.items[i].dtype != counter || is_complex(counter))
            return kernel_error(STATUS_RUNTIME_ERROR,
                                "the step counts must be of one real dtype, but got %s and %s",
                                dtype_name(counter), dtype_name(counters.items[i].dtype));
    OptimizerArguments a;
    a.step = *step, a.found_inf = data_or_null(found_inf), a.lr = data_or_null(lr);
    Program program = {"optimizer",
                       "optimizer_step",
                       {real_dtype(params.items[0].dtype), counter},
                       {step->rule, step->n_states}};
    TRY_STATUS(count_steps(program, counters, a.found_inf));
    int64_t chosen[MANY_TENSORS], blocks;
    FOR_EACH_BIT (dtype, dtypes_among(params)) {
        program.types[0] = dtype;
        for (int64_t next = 0; (blocks = next_batch(&a.arrays, chosen, params, dtype, &next));) {
            for (int slot = 0; slot < a.arrays.count; slot++) {
                int64_t i = chosen[slot];
                a.arrays.data[slot][1] = grads.items[i].data;
                for (int k = 0; k < step->n_states; k++)
                    a.arrays.data[slot][2 + k] = states.items[k * params.count + i].data;
                a.numbers[slot] = counter ? (StepNumber){.counter = counters.items[i].data}
                                          : (StepNumber){step->counts ? step->counts[i] : 0};
            }
            TRY_STATUS(cuda_launch(&program, GRID(blocks), MANY_THREADS, &a));
        }
    }
    return STATUS_OK;
}
