// Layer, group and RMS normalisation and their gradients, with a team to a row.
#include "cuda/kernels/normalize.h"

#define MOST_THREADS NORMALIZE_THREADS
#include "cuda/kernels/moments.cuh"
#include "cuda/kernels/rows.cuh"
#include "cuda/kernels/strided.cuh"

using Element = T0;
using Weight = T1;
using Bias = T2;
using Index = T3;
using Real = Arithmetic<Element>;
constexpr int WIDTH = N0;
constexpr bool REPEATED = N1; // a pack lies within one channel
constexpr bool BACKWARD = N2;
constexpr bool SUMS = N3; // the backward pass also sums the parameters' gradients

using Line = Row<WIDTH, Index>;

// The parameters of the pack at `at` in row `number`.
template <class T> struct Parameters {
    static constexpr int COUNT = REPEATED ? 1 : WIDTH;
    Real values[COUNT];

    Parameters(const NormalizeArguments &a, const void *data, Index number, Index at, Real absent) {
        FOR_UNROLLED (j, COUNT)
            values[j] = absent;
        if (!data)
            return;
        Index first = take_digit(number, a.groups) * Index(a.channels);
        Loaded<T, COUNT> pack = pack_at<COUNT>(static_cast<const T *>(data) + first +
                                               (REPEATED ? quotient(at, a.repeat) : at));
        FOR_UNROLLED (j, COUNT)
            values[j] = convert<Real>(pack[j]);
    }

    Real operator[](int j) const { return values[j % COUNT]; }
};

// A team beyond the last row gets a `length` of 0.
INLINE void forward(const NormalizeArguments &a, const Team &team, Index number, Index length) {
    Line row(team, length);
    Line::Of<Element> x = {static_cast<const Element *>(a.in) + number * length};
    Moments<Real> moments;
    Index count = 0;
    row.pass(
        [&](int k, Index) {
            if (k == 0 && count == 0 && a.centered)
                moments.start_at(x(0, 0));
            else if (k == 0 && a.centered)
                moments.recenter(Real(count));
            FOR_UNROLLED (j, WIDTH)
                moments.add(x(k, j));
            count += WIDTH;
        },
        x);
    Real mean = 0, squares = moments.squares, size = Real(a.rows.length);
    if (a.centered) {
        mean = team.sum(moments.sum_about(Real(0), Real(count))) / size;
        squares = moments.squares_about(mean, Real(count));
    }
    Real scale = 1 / mt_sqrt(team.sum(squares) / size + Real(a.eps));
    if (team.member == 0 && length)
        static_cast<Pair<Real> *>(a.statistics)[number] = {mean, scale};
    Element *out = static_cast<Element *>(a.out) + number * length;
    row.pass(
        [&](int k, Index at) {
            Parameters<Weight> weight(a, a.weight, number, at, 1);
            Parameters<Bias> bias(a, a.bias, number, at, 0);
            make_pack<WIDTH>(out + at,
                             [&](int j) { return (x(k, j) - mean) * scale * weight[j] + bias[j]; });
        },
        x);
}

// With y the normalised row and g = grad * weight: dx = scale * (g - mean(g) - y * mean(g * y)).
INLINE void backward(const NormalizeArguments &a, const Team &team, Index number, Index length,
                     Pair<Real> (*sums)[WIDTH]) {
    Line row(team, length);
    Line::Of<Element> x = {static_cast<const Element *>(a.in) + number * length};
    Line::Of<Element> grad = {static_cast<const Element *>(a.grad) + number * length};
    Pair<Real> statistics = static_cast<const Pair<Real> *>(a.statistics)[length ? number : 0];
    Real mean = statistics.first, scale = statistics.second;
    Pair<Real> totals = {};
    row.pass(
        [&](int k, Index at) {
            Parameters<Weight> weight(a, a.weight, number, at, 1);
            FOR_UNROLLED (j, WIDTH) {
                Real y = (x(k, j) - mean) * scale, g = grad(k, j) * weight[j];
                totals = totals + Pair<Real>{g, g * y};
                if (SUMS)
                    sums[k][j] = sums[k][j] + Pair<Real>{grad(k, j) * y, grad(k, j)};
            }
        },
        x, grad);
    totals = team.sum(totals);
    Real size = Real(a.rows.length);
    Real level = a.centered ? totals.first / size : 0, tilt = totals.second / size;
    Element *out = static_cast<Element *>(a.out) + number * length;
    row.pass(
        [&](int k, Index at) {
            Parameters<Weight> weight(a, a.weight, number, at, 1);
            make_pack<WIDTH>(out + at, [&](int j) {
                return scale * (grad(k, j) * weight[j] - ((x(k, j) - mean) * scale * tilt + level));
            });
        },
        x, grad);
}

// Adds up what the block's teams have for each parameter, and stores it as the block's part.
INLINE void store_sums(const NormalizeArguments &a, const Team &team, Pair<Real> (*sums)[WIDTH]) {
    int bits = a.rows.teams.size_bits;
    Team column({__ffs(team.slots) - 1, bits});
    Pair<Real> *part = static_cast<Pair<Real> *>(a.sums) + blockIdx.x * a.rows.length;
    FOR_UNROLLED (k, Line::HELD) {
        if (k * team.size * WIDTH >= a.rows.length)
            break;
        Index at = (k * team.size + team.member) * WIDTH;
        FOR_UNROLLED (j, WIDTH) {
            Pair<Real> total = column.sum(sums[k][j]);
            if (team.slot == 0 && at < a.rows.length)
                part[at + j] = total;
        }
    }
}

GLOBAL(normalize, NormalizeArguments) {
    Team team(a.rows.teams);
    Index count = Index(a.rows.count);
    Pair<Real> sums[Line::HELD][WIDTH] = {};
    for (Index first = Index(blockIdx.x) * team.slots; first < count;
         first += Index(gridDim.x) * team.slots) {
        Index number = first + team.slot, length = number < count ? Index(a.rows.length) : 0;
        if constexpr (BACKWARD)
            backward(a, team, number, length, sums);
        else
            forward(a, team, number, length);
    }
    if constexpr (SUMS)
        store_sums(a, team, sums);
}
