// Running sums, products and extremes, with a team to each part of a line.
#include "cuda/kernels/scan.h"

#define MOST_THREADS TEAM_THREADS
#include "cuda/kernels/fold.cuh"
#include "cuda/kernels/strided.cuh"
#include "cuda/kernels/teams.cuh"

using In = T0;
using Out = T1;
using Work = T2;
using Index = T3;
constexpr int KIND = N0;
constexpr bool PLACED = KIND == REDUCE_MAX || KIND == REDUCE_MIN;

using Combine = PlacedFold<KIND, Work, Index, PLACED ? LAST_PLACE : NO_PLACE>;
using Total = Combine::Total;
static_assert(sizeof(Total) <= SCAN_TOTAL_BYTES);

template <class T>
INLINE void store(const ScanArguments &a, Out *out, int64_t *places, Index at, T total) {
    out[at * Index(a.strides[1])] = convert<Out>(total.value);
    if constexpr (PLACED)
        places[at * Index(a.strides[2])] = total.place;
}

GLOBAL(scan, ScanArguments) {
    Share<Index> share(a.split);
    const Team &team = share.team;
    Combine combine;
    Index line = share.active ? share.unit : 0,
          end = smaller(share.end * SCAN_RUN, Index(a.length));
    const In *in = static_cast<const In *>(a.in) + offset_in(a.lines, line);
    Total *totals = static_cast<Total *>(a.totals) + line * a.split.parts;
    auto value_at = [&](Index at) {
        return at < end ? Total{convert<Work>(in[at * Index(a.strides[0])]), at}
                        : Combine::identity();
    };

    Total carry = Combine::identity();
    if (!a.out) {
        share.each_step<2>(
            [&](Index step) {
                Total total = value_at(step * SCAN_RUN);
                FOR_UNROLLED (j, SCAN_RUN - 1)
                    total = combine(total, value_at(step * SCAN_RUN + j + 1));
                return total;
            },
            [&](Index, Total total) { carry = combine(carry, total); });
        carry = team.total(carry, combine);
        if (share.leads)
            totals[share.part] = carry;
        return;
    }
    if (share.part > 0) {
        for (int part = team.member; part < share.part; part += team.size)
            carry = combine(carry, totals[part]);
        carry = team.total(carry, combine);
    }

    Out *out = static_cast<Out *>(a.out) + offset_in(a.lines, line, 1);
    int64_t *places = a.places + offset_in(a.lines, line, 2);
    // The bound is the same for the whole block, since all its threads must scan together.
    Index last = smaller(share.begin + Index(a.split.share), Index(a.split.steps));
    for (Index step = share.begin; step < last; step += team.size) {
        Index first = (step + team.member) * SCAN_RUN;
        Total run[SCAN_RUN];
        FOR_UNROLLED (j, SCAN_RUN)
            run[j] = value_at(first + j);
        FOR_UNROLLED (j, SCAN_RUN - 1)
            run[j + 1] = combine(run[j], run[j + 1]);
        Scanned<Total> scanned = team.scan(run[SCAN_RUN - 1], Combine::identity(), combine);
        Total before = combine(carry, scanned.before);
        FOR_UNROLLED (j, SCAN_RUN)
            if (first + j < end)
                store(a, out, places, first + j, combine(before, run[j]));
        carry = combine(carry, scanned.total);
    }
}
