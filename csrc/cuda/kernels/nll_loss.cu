// The negative log-likelihood, with a thread to a sample.
#include "cuda/kernels/nll_loss.h"

#define MOST_THREADS NLL_THREADS
#include "cuda/kernels/strided.cuh"
#include "cuda/kernels/teams.cuh"

using Score = T0;
using Weight = T1;
using Sums = Pair<double>; // of the losses and of the weights

// Calls visit(sample, its target's score, weight) for the samples that count, and skip(sample) for
// the rest.
template <class Visit, class Skip>
INLINE void each_sample(const NllArguments &a, Visit visit, Skip skip) {
    FOR_EACH_ITEM (i, a.samples) {
        int64_t label = a.target[i], image = i, position = take_digit(image, a.positions);
        bool valid = label >= 0 && label < a.classes;
        if (label != a.ignore_index && !valid)
            report_fault(a.fault_slot, a.fault_code, label, a.classes, i);
        if (label == a.ignore_index || !valid) {
            skip(i);
            continue;
        }
        int64_t offset =
            image * a.batch_stride + label * a.class_stride + position * a.position_stride;
        visit(i, static_cast<Score *>(a.scores) + offset,
              a.weight ? convert<double>(static_cast<const Weight *>(a.weight)[label]) : 1.0);
    }
}

INLINE Sums sum_of_parts(const NllArguments &a) {
    Sums sums = {};
    for (int part = threadIdx.x; part < a.parts; part += blockDim.x)
        sums = sums + reinterpret_cast<const Sums *>(a.sums)[part];
    return block_sum(sums);
}

INLINE Sums sum_of_weights(const NllArguments &a) {
    Sums sums = {};
    each_sample(a, [&](int64_t, Score *, double weight) { sums.second += weight; }, [](int64_t) {});
    return block_sum(sums);
}

INLINE void store_part(const NllArguments &a, Sums sums) {
    if (threadIdx.x == 0)
        reinterpret_cast<Sums *>(a.sums)[blockIdx.x] = sums;
}

INLINE void store_total(const NllArguments &a, Sums sums) {
    if (threadIdx.x == 0)
        *static_cast<Score *>(a.losses) =
            convert<Score>(a.reduction == LOSS_MEAN ? sums.first / sums.second : sums.first);
}

GLOBAL(nll_loss, NllArguments) {
    Sums sums = {};
    auto record = [&](int64_t i, double loss, double weight) {
        sums = sums + Sums{loss, weight};
        if (a.reduction == LOSS_NONE)
            static_cast<Score *>(a.losses)[i] = convert<Score>(loss);
    };
    each_sample(
        a,
        [&](int64_t i, Score *score, double weight) {
            record(i, -weight * convert<double>(*score), weight);
        },
        [&](int64_t i) { record(i, 0, 0); });
    if (a.sums)
        store_part(a, block_sum(sums));
    else if (a.reduction != LOSS_NONE)
        store_total(a, block_sum(sums));
}

GLOBAL(nll_loss_total, NllArguments) { store_total(a, sum_of_parts(a)); }

GLOBAL(nll_loss_weights, NllArguments) { store_part(a, sum_of_weights(a)); }

GLOBAL(nll_loss_backward, NllArguments) {
    double scale = -1;
    if (a.reduction == LOSS_MEAN)
        scale /= (a.sums ? sum_of_parts(a) : sum_of_weights(a)).second;
    const Score *grad = static_cast<const Score *>(a.losses);
    each_sample(
        a,
        [&](int64_t i, Score *score, double weight) {
            *score = convert<Score>(weight * scale *
                                    convert<double>(grad[a.reduction == LOSS_NONE ? i : 0]));
        },
        [](int64_t) {});
}
