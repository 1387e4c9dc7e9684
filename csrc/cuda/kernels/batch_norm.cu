// Batch normalization and its gradients. Threads sum in the arithmetic type, and teams in doubles.
#include "cuda/kernels/batch_norm.h"

#define MOST_THREADS TEAM_THREADS
#include "cuda/kernels/channels.cuh"
#include "cuda/kernels/moments.cuh"

using Element = T0;
using Parameter = T1;
using Index = T3;
using Real = Arithmetic<Element>;
constexpr int WIDTH = N0;
constexpr bool PLANAR = N1, BACKWARD = N2;

using Work = ChannelShare<WIDTH, PLANAR, Index>;
using Packed = Loaded<Element, WIDTH>;
using Sums = Pair<double>;
constexpr int COUNT = Work::COUNT;

// The map is (x - center) * scale + offset, or in the backward pass (that + grad) * grad_scale.
struct Coefficients {
    Real center, scale, offset, grad_scale;
};
static_assert(sizeof(Coefficients) == BATCH_NORM_COEFFICIENTS * sizeof(Real));

template <class T> INLINE Real entry(const Vector &vector, Index channel, Real absent) {
    if (!vector.data)
        return absent;
    return convert<Real>(static_cast<const T *>(vector.data)[channel * vector.stride]);
}

template <class T> INLINE void set_entry(const Vector &vector, Index channel, Real value) {
    if (vector.data)
        static_cast<T *>(vector.data)[channel * vector.stride] = convert<T>(value);
}

INLINE void move_towards(const Vector &vector, Index channel, Real target, Real momentum) {
    Real old = entry<Parameter>(vector, channel, 0);
    set_entry<Parameter>(vector, channel, (1 - momentum) * old + momentum * target);
}

// The common centre of a channel's sums in the forward pass.
INLINE double sample_of(const BatchNormArguments &a, Index channel) {
    return finite_or_zero(
        convert<Real>(static_cast<const Element *>(a.in)[channel * a.channels.inner]));
}

INLINE Packed load(const void *data, const Work &work, Index step) {
    return pack_at<WIDTH>(static_cast<const Element *>(data) + work.offset(step));
}

// The sums of the values and of their squares.
INLINE void measure_input(const BatchNormArguments &a, const Work &work, Sums *sums) {
    Moments<Real> moments[COUNT];
    Index count = 0; // of values in each channel
    auto add = [&](Index, Packed x) {
        if (count == 0)
            FOR_UNROLLED (c, COUNT)
                moments[c].start_at(convert<Real>(x[c]));
        FOR_UNROLLED (j, WIDTH)
            moments[j % COUNT].add(convert<Real>(x[j]));
        count += WIDTH / COUNT;
    };
    auto recenter = [&] {
        if ((count & (count - 1)) == 0)
            FOR_UNROLLED (c, COUNT)
                moments[c].recenter(Real(count));
    };
    work.each_step<Work::BATCH>([&](Index step) { return load(a.in, work, step); }, add, recenter);
    double values = double(count);
    FOR_UNROLLED (c, COUNT) {
        double center = sample_of(a, work.first + c);
        sums[c] = {moments[c].sum_about(center, values), moments[c].squares_about(center, values)};
    }
}

// The sums of the gradient, and of that times the centred input.
INLINE void measure_gradient(const BatchNormArguments &a, const Work &work, Sums *sums) {
    Real means[COUNT], plain[COUNT] = {}, weighted[COUNT] = {};
    FOR_UNROLLED (c, COUNT)
        means[c] = entry<Real>(a.mean, work.first + c, 0);
    work.each_step<Work::BATCH>(
        [&](Index step) { return Pair<Packed>{load(a.in, work, step), load(a.grad, work, step)}; },
        [&](Index, Pair<Packed> both) {
            FOR_UNROLLED (j, WIDTH) {
                Real x = convert<Real>(both.first[j]), grad = convert<Real>(both.second[j]);
                plain[j % COUNT] += grad;
                weighted[j % COUNT] += grad * (x - means[j % COUNT]);
            }
        });
    FOR_UNROLLED (c, COUNT)
        sums[c] = {plain[c], weighted[c]};
}

// In these two, one thread for each channel `writes` the vectors.
INLINE Coefficients settle_forward(const BatchNormArguments &a, Index c, Sums sums, bool writes) {
    Real mean, variance, rounding = 0;
    if (a.training) {
        double gap = sums.first * a.per_value, exact = sample_of(a, c) + gap;
        mean = Real(exact);
        rounding = finite_or_zero(Real(mean - exact));
        variance = larger(Real(sums.second * a.per_value - gap * gap), Real(0));
    } else {
        mean = entry<Parameter>(a.running_mean, c, 0);
        variance = entry<Parameter>(a.running_var, c, 0);
    }
    Real padded = variance + Real(a.eps),
         inverse = a.training && padded == 0 ? 0 : 1 / mt_sqrt(padded);
    if (writes) {
        set_entry<Real>(a.mean, c, mean);
        set_entry<Real>(a.invstd, c, inverse);
    }
    if (writes && a.training) {
        move_towards(a.running_mean, c, mean, Real(a.momentum));
        move_towards(a.running_var, c, variance * Real(a.unbiasing), Real(a.momentum));
    }
    Real scale = inverse * entry<Parameter>(a.weight, c, 1), bias = entry<Parameter>(a.bias, c, 0);
    return {mean, scale, rounding == 0 ? bias : bias + rounding * scale, 0};
}

INLINE Coefficients settle_backward(const BatchNormArguments &a, Index c, Sums sums, bool writes) {
    Real inverse = entry<Real>(a.invstd, c, 0), total = Real(sums.first);
    Real along = Real(sums.second) * inverse, share = Real(a.per_value);
    if (writes) {
        set_entry<Real>(a.grad_weight, c, along);
        set_entry<Real>(a.grad_bias, c, total);
    }
    return {entry<Real>(a.mean, c, 0), -along * inverse * share, -total * share,
            inverse * entry<Parameter>(a.weight, c, 1)};
}

INLINE Coefficients settle(const BatchNormArguments &a, Index c, Sums sums, bool writes) {
    return BACKWARD ? settle_backward(a, c, sums, writes) : settle_forward(a, c, sums, writes);
}

INLINE void map(const BatchNormArguments &a, const Work &work, const Coefficients *coefficients) {
    // Going backwards starts with what measuring has left in the cache.
    auto mirrored = [&](Index step) { return work.end - 1 - (step - work.begin); };
    work.each_step<Work::BATCH>(
        [&](Index step) {
            Packed x = load(a.in, work, mirrored(step));
            return Pair<Packed>{x, BACKWARD ? load(a.grad, work, mirrored(step)) : x};
        },
        [&](Index step, Pair<Packed> both) {
            make_pack<WIDTH>(
                static_cast<Element *>(a.out) + work.offset(mirrored(step)), [&](int j) {
                    const Coefficients &k = coefficients[j % COUNT];
                    Real y = (convert<Real>(both.first[j]) - k.center) * k.scale + k.offset;
                    Real grad = convert<Real>(both.second[j]);
                    return !BACKWARD ? y : (a.training ? y + grad : grad) * k.grad_scale;
                });
        });
}

GLOBAL(batch_norm, BatchNormArguments) {
    Work work(a.channels);
    Sums sums[COUNT] = {};
    if (a.stages & STAGE_MEASURE) {
        if constexpr (BACKWARD)
            measure_gradient(a, work, sums);
        else
            measure_input(a, work, sums);
        FOR_UNROLLED (c, COUNT)
            sums[c] = work.team.sum(sums[c]);
    }
    if (a.stages == STAGE_MEASURE) {
        Sums *parts = reinterpret_cast<Sums *>(a.sums) + work.part;
        if (work.leads)
            FOR_UNROLLED (c, COUNT)
                parts[(work.first + c) * a.channels.split.parts] = sums[c];
        return;
    }
    Coefficients coefficients[COUNT];
    FOR_UNROLLED (c, COUNT) {
        coefficients[c] = a.stages & STAGE_SETTLE
                              ? settle(a, work.first + c, sums[c], work.leads && work.part == 0)
                              : static_cast<const Coefficients *>(a.coefficients)[work.first + c];
    }
    if (a.stages & STAGE_MAP)
        map(a, work, coefficients);
}

GLOBAL(batch_norm_settle, BatchNormArguments) {
    Share<Index> share(a.settling);
    const Sums *parts = reinterpret_cast<const Sums *>(a.sums);
    Sums sums = {};
    share.each_step<4>([&](Index part) { return parts[share.unit * a.settling.steps + part]; },
                       [&](Index, Sums part) { sums = sums + part; });
    sums = share.team.sum(sums);
    if (share.leads)
        static_cast<Coefficients *>(a.coefficients)[share.unit] = settle(a, share.unit, sums, true);
}
