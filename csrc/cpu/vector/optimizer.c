// One pass over all the parameters of an optimizer.
#include "generated/cpu/vector/optimizer.h"

#include "core/params/optimizer.h"
#include "cpu/many.h"
#include "math/scalar/real.h"

#define real float
#include "cpu/vector/optimizer_loops.h"
#undef real
#define real double
#include "cpu/vector/optimizer_loops.h"
#undef real

enum { PARAM, GRAD, MOST_ARRAYS = 2 + MAX_OPTIMIZER_STATES, BLOCK = 1024 };

typedef struct {
    ArrayList params, grads, states, counters;
    const OptimizerStep *step;
} Job;

// 16-bit values are widened a block at a time.
static void update_narrow(char *const *data, int arrays, DType dtype, int64_t count,
                          const OptimizerStep *step, double number) {
    _Alignas(64) float blocks[MOST_ARRAYS][BLOCK];
    void *const wide[] = {blocks[0], blocks[1], blocks[2], blocks[3], blocks[4]};
    for (int64_t done = 0; done < count; done += BLOCK) {
        int64_t length = min_int(BLOCK, count - done);
        for (int k = 0; k < arrays; k++)
            cpu_cast(blocks[k], DTYPE_FLOAT32, data[k] + 2 * done, dtype, length);
        update_float(wide, length, step, number);
        for (int k = 0; k < arrays; k++)
            if (k != GRAD)
                cpu_cast(data[k] + 2 * done, dtype, blocks[k], DTYPE_FLOAT32, length);
    }
}

static Status update_part(const void *context, int64_t index, int64_t begin, int64_t end) {
    const Job *job = context;
    DType dtype = real_dtype(job->params.items[index].dtype);
    int arrays = 2 + job->step->n_states;
    char *data[MOST_ARRAYS] = {job->params.items[index].data, job->grads.items[index].data};
    for (int k = 2; k < arrays; k++)
        data[k] = job->states.items[(k - 2) * job->params.count + index].data;
    for (int k = 0; k < arrays; k++)
        data[k] += begin * dtype_size(dtype);
    const Array *counter = job->counters.count ? &job->counters.items[index] : NULL;
    double number = counter ? scalar_as_double(scalar_load(counter->data, counter->dtype)) : 0;
    if (is_16_bit_float(dtype))
        update_narrow(data, arrays, dtype, end - begin, job->step, number);
    else
        (dtype == DTYPE_FLOAT64 ? update_double : update_float)((void *const *)data, end - begin,
                                                                job->step, number);
    return STATUS_OK;
}

// A parameter, its gradient and its states are dense, and alike in dtype and strides. `states` has
// the first state of every parameter, then the second, and so on. Each of `counters`, if there are
// any, goes up by one first. Nothing changes if `found_inf` is given and not zero. The float32 `lr`,
// if given, replaces the one in `step`.
KERNEL(optimizer_step, OutList params, InList grads, OutList states, OutList counters, In found_inf,
       In lr, const OptimizerStep *step) {
    if (found_inf && *(const float *)found_inf->data != 0)
        return STATUS_OK;
    for (int64_t i = 0; i < counters.count; i++) {
        const Array *counter = &counters.items[i];
        scalar_store(counter->data, counter->dtype,
                     scalar_add(scalar_load(counter->data, counter->dtype), scalar_int(1)));
    }
    OptimizerStep own = *step;
    own.lr = lr ? *(const float *)lr->data : step->lr;
    return for_each_part(params, GRAIN / 2, update_part,
                         &(Job){params, grads, states, counters, &own});
}
