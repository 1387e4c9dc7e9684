// Reductions. A pack holds either values of one output, or one value each of neighbouring outputs.
#include "cuda/kernels/reduce.h"

#define MOST_THREADS TEAM_THREADS
#include "cuda/kernels/fold.cuh"
#include "cuda/kernels/strided.cuh"
#include "cuda/kernels/teams.cuh"

using In = T0;
using Out = T1;
using Work = T2;
using Index = T3;
constexpr int WIDTH = N0, KIND = N2;
constexpr bool ALONG = N1, PLACED = N3;
constexpr int OUTPUTS = ALONG ? 1 : WIDTH, VALUES = ALONG ? WIDTH : 1; // in a pack

using Combine = PlacedFold<KIND, Work, Index, PLACED ? FIRST_PLACE : NO_PLACE>;
using Total = Combine::Total;

template <class T> INLINE T term(In stored, T center) {
    T value = convert<T>(stored);
    if constexpr (KIND == REDUCE_SQUARES)
        return (value - center) * (value - center);
    else if constexpr (KIND == REDUCE_NANSUM)
        return value == value ? value : T(0);
    else
        return value;
}

template <class T> INLINE T finished(T total, const ReduceArguments &a) {
    if constexpr (is_same<T, float> || is_same<T, double>) {
        total = a.divisor == 1 ? total : total / T(a.divisor);
        return a.root ? mt_sqrt(total) : total;
    } else if constexpr (is_same<T, bool> || is_same<T, int64_t>) {
        return total;
    } else {
        return {finished(total.re, a), finished(total.im, a)};
    }
}

template <class T> INLINE void store(const ReduceArguments &a, int64_t at, T total) {
    static_cast<Out *>(a.out)[at] = convert<Out>(finished(total.value, a));
    if constexpr (PLACED)
        a.places[at] = a.origins ? a.origins[total.place * a.outputs + at] : total.place;
}

GLOBAL(reduce, ReduceArguments) {
    Share<Index> share(a.split);
    Combine combine;
    Index number = share.active ? share.unit * OUTPUTS : 0;
    const In *in = static_cast<const In *>(a.in) + offset_in(a.kept, number);
    Index first = offset_in(a.kept, number, 1), spacing = Index(a.kept.dims[0].strides[1]);

    Total totals[WIDTH];
    Work centers[OUTPUTS] = {};
    FOR_UNROLLED (j, WIDTH)
        totals[j] = Combine::identity();
    if (KIND == REDUCE_SQUARES && a.centers)
        FOR_UNROLLED (j, OUTPUTS)
            centers[j] = static_cast<const Work *>(a.centers)[first + j * spacing];

    share.each_step<WIDTH == 1 ? 8 : 4>(
        [&](Index step) { return pack_at<WIDTH>(in + offset_in(a.reduced, step * VALUES)); },
        [&](Index step, Loaded<In, WIDTH> pack) {
            FOR_UNROLLED (j, WIDTH) {
                Total next = {term(pack[j], centers[j % OUTPUTS]), step * VALUES + j % VALUES};
                totals[j] = combine(totals[j], next);
            }
        });
    if constexpr (VALUES > 1) {
        // Only a reduction over one packed line leaves a few values after its last pack.
        if (share.leads && share.part == 0)
            for (Index i = Index(a.split.steps) * VALUES; i < Index(a.count); i++)
                totals[0] = combine(totals[0], Total{term(in[i], centers[0]), i});
        FOR_UNROLLED (j, WIDTH - 1)
            totals[0] = combine(totals[0], totals[j + 1]);
    }

    FOR_UNROLLED (j, OUTPUTS) {
        Total total = share.team.total(totals[j], combine);
        if (share.leads)
            store(a, share.part * a.outputs + first + j * spacing, total);
    }
}
