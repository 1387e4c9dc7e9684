// Softmax, its logarithm and their gradients, with a team to a row.
#include "cuda/kernels/softmax.h"

#define MOST_THREADS SOFTMAX_THREADS
#include "cuda/kernels/rows.cuh"
#include "cuda/kernels/strided.cuh"

using In = T0;
using Out = T1;
using Grad = T2;
using Index = T3;
using Real = Arithmetic<Out>;
constexpr int WIDTH = N0;
constexpr bool LOGARITHM = N1, BACKWARD = N2;

using Line = Row<WIDTH, Index>;

// One pass finds both the top and the sum, which each thread rescales whenever its own top rises.
// Returns the row's top, and its sum about that.
INLINE Pair<Real> forward(const Team &team, Line &row, Out *out, Line::Of<In> &x) {
    Real top = sizeof(Real) == 4 ? -FLT_MAX : -DBL_MAX; // -inf - -inf is NaN
    Real total = 0;
    row.each_round(
        [&](Index start) {
            Real before = top; // a NaN spreads by the sum
            row.each_pack(start, [&](int k, Index) {
                FOR_UNROLLED (j, WIDTH)
                    top = larger(top, Real(x(k, j)));
            });
            total *= mt_exp(before - top);
            row.each_pack(start, [&](int k, Index) {
                FOR_UNROLLED (j, WIDTH)
                    total += mt_exp(Real(x(k, j)) - top);
            });
        },
        x);
    Real highest = team.total(top, [](Real a, Real b) { return larger(a, b); });
    total = team.sum(total * mt_exp(top - highest));
    Real factor = LOGARITHM ? mt_log(total) : 1 / total;
    row.pass(
        [&](int k, Index at) {
            make_pack<WIDTH>(out + row.offset(at), [&](int j) {
                Real below = Real(x(k, j)) - highest;
                return LOGARITHM ? below - factor : mt_exp(below) * factor;
            });
        },
        x);
    return {highest, total};
}

INLINE void pick(const SoftmaxArguments &a, Index number, const In *x, Pair<Real> measures) {
    int64_t label = a.target[number];
    Real score = label >= 0 && label < a.rows.length ? convert<Real>(x[label]) : measures.first;
    static_cast<Real *>(a.picked)[number] = score - measures.first - mt_log(measures.second);
}

INLINE void backward(const Team &team, Line &row, Out *out, Line::Of<In> &y, Line::Of<Grad> &grad) {
    Real total = 0;
    row.pass(
        [&](int k, Index) {
            FOR_UNROLLED (j, WIDTH)
                total += LOGARITHM ? grad(k, j) : grad(k, j) * y(k, j);
        },
        y, grad);
    total = team.sum(total);
    row.pass(
        [&](int k, Index at) {
            make_pack<WIDTH>(out + row.offset(at), [&](int j) {
                return LOGARITHM ? grad(k, j) - mt_exp(Real(y(k, j))) * total
                                 : y(k, j) * (grad(k, j) - total);
            });
        },
        y, grad);
}

GLOBAL(softmax, SoftmaxArguments) {
    Team team(a.rows.teams);
    Index number = Index(blockIdx.x) * team.slots + team.slot, inner = Index(a.inner.value);
    Index length = number < Index(a.rows.count) ? Index(a.rows.length) : 0;
    Index column = take_digit(number, a.inner), start = number * length * inner + column;
    Line row(team, length, inner);
    Line::Of<In> in = {static_cast<const In *>(a.in) + start};
    Out *out = static_cast<Out *>(a.out) + start;
    if constexpr (BACKWARD) {
        Line::Of<Grad> grad = {static_cast<const Grad *>(a.grad) + start};
        backward(team, row, out, in, grad);
    } else {
        Pair<Real> measures = forward(team, row, out, in);
        if (a.picked && team.member == 0 && length)
            pick(a, number, in.data, measures);
    }
}
