// Weighted choices, and the check of a distribution's parameters, which are of type T0.
#define MOST_THREADS RANDOM_THREADS
#include "cuda/kernels/prelude.cuh"
#include "cuda/kernels/random.h"

// The first total above the target is one that its own weight raised, so a weight of 0 never wins.
GLOBAL(weighted_choices, ChoiceArguments) {
    FOR_EACH_ITEM (i, a.numel) {
        const double *totals = a.totals + i / a.samples * a.columns;
        double target = unit<double>(philox(a.ticket, i), 0) * totals[a.columns - 1];
        int64_t first = 0;
        for (int64_t count = a.columns; count > 1; count -= count / 2)
            first += totals[first + count / 2 - 1] <= target ? count / 2 : 0;
        a.out[i] = first;
    }
}

GLOBAL(check_range, RangeArguments) {
    FOR_EACH_ITEM (i, a.numel) {
        double value = convert<double>(((const T0 *)a.values)[i]);
        if (!(value >= a.low && value <= a.high))
            report_fault(a.fault_slot, a.fault_code);
    }
}
