// The gradients of the weight and bias of layer, group and RMS normalisation.
#include "cuda/kernels/normalize.h"

#define MOST_THREADS TEAM_THREADS
#include "cuda/kernels/channels.cuh"

using Element = T0;
using Weight = T1;
using Bias = T2;
using Index = T3;
using Real = Arithmetic<Element>;
constexpr int WIDTH = N0;
constexpr bool PLANAR = N1;
constexpr bool FROM_SUMS = N2; // the data is the parts' sums, and not the input and its gradient

using Work = ChannelShare<WIDTH, PLANAR, Index>;
constexpr int COUNT = Work::COUNT;

struct Sample {
    Loaded<Element, WIDTH> x, grad;
    Pair<Real> statistics;
};

INLINE void sum_rows(const NormalizeParametersArguments &a, const Work &work, Pair<Real> *sums) {
    const Pair<Real> *statistics =
        static_cast<const Pair<Real> *>(a.statistics) + quotient(work.first, a.group_channels);
    work.each_step<Work::BATCH / 2>(
        [&](Index step) {
            return Sample{pack_at<WIDTH>(static_cast<const Element *>(a.in) + work.offset(step)),
                          pack_at<WIDTH>(static_cast<const Element *>(a.grad) + work.offset(step)),
                          statistics[work.outer(step) * Index(a.groups)]};
        },
        [&](Index, Sample sample) {
            FOR_UNROLLED (j, WIDTH) {
                Real y = (convert<Real>(sample.x[j]) - sample.statistics.first) *
                         sample.statistics.second;
                Real grad = convert<Real>(sample.grad[j]);
                sums[j % COUNT] = sums[j % COUNT] + Pair<Real>{grad * y, grad};
            }
        });
}

GLOBAL(normalize_parameters, NormalizeParametersArguments) {
    Work work(a.parameters);
    Pair<Real> sums[COUNT] = {};
    if constexpr (FROM_SUMS)
        work.each_step<Work::BATCH>(
            [&](Index step) { return static_cast<const Pair<Real> *>(a.in)[work.offset(step)]; },
            [&](Index, Pair<Real> part) { sums[0] = sums[0] + part; });
    else
        sum_rows(a, work, sums);
    FOR_UNROLLED (c, COUNT) {
        Pair<Real> total = work.team.sum(sums[c]);
        Index at = work.first + c;
        if (work.leads && a.sums)
            static_cast<Pair<Real> *>(a.sums)[work.part * a.parameters.count + at] = total;
        if (work.leads && !a.sums && a.weight_grad)
            static_cast<Weight *>(a.weight_grad)[at] = convert<Weight>(total.first);
        if (work.leads && !a.sums && a.bias_grad)
            static_cast<Bias *>(a.bias_grad)[at] = convert<Bias>(total.second);
    }
}
