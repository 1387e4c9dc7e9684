// One pass over many parameters.
#include "cuda/kernels/many.cuh"

typedef T0 Stored;
typedef T1 Counter; // `undefined` if the host gives the steps' numbers
typedef Arithmetic<Stored> real;
enum { UPDATE = N0, STATES = N1, PARAM = 0, GRAD = 1 };

#include "math/scalar/update_rules.h"

template <class C> INLINE double number_of(const StepNumber &number) {
    if constexpr (is_same<C, undefined>)
        return number.given;
    else
        return convert<double>(*(const C *)number.counter);
}

GLOBAL(optimizer_step, OptimizerArguments) {
    if (a.found_inf && *a.found_inf != 0)
        return;
    int tensor = tensor_of_block(a.arrays);
    __shared__ Factors shared; // powers of doubles are too slow for every thread to compute
    if (threadIdx.x == 0)
        shared =
            RULE(factors)(&a.step, a.lr ? *a.lr : a.step.lr, number_of<Counter>(a.numbers[tensor]));
    __syncthreads();
    Factors f = shared;
    for_each_place<Stored, 2 + STATES>(a.arrays, tensor, ~(1u << GRAD), [&](real *x) {
        if (STATES == 0)
            x[PARAM] = RULE(descend)(f, x[PARAM], x[GRAD]);
        else if (UPDATE == (int)UPDATE_SGD)
            x[PARAM] = RULE(coast)(f, x[PARAM], x[GRAD], x + 2);
        else if (UPDATE == (int)UPDATE_ADAGRAD)
            x[PARAM] = RULE(damp)(f, x[PARAM], x[GRAD], x + 2);
        else
            x[PARAM] = RULE(adapt)(f, x[PARAM], x[GRAD], x + 2, x + 3, x + 4, STATES == 3);
    });
}

#ifndef T1_IS_undefined
GLOBAL(count_steps, CountArguments) {
    if (a.found_inf && *a.found_inf != 0)
        return;
    FOR_EACH_ITEM (i, a.count) {
        Counter *counter = (Counter *)a.counters[i];
        *counter = convert<Counter>(widen(*counter) + 1);
    }
}
#endif
