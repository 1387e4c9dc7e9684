// The gradient of the scores: slope * (1 at the target - probabilities), with a team to a row.
#include "cuda/kernels/cross_entropy.h"

#include "cuda/kernels/rows.cuh"

using Score = T0;
using Index = T1;
using Real = Arithmetic<Score>;
constexpr int WIDTH = N0;

GLOBAL(cross_entropy_backward, CrossEntropyArguments) {
    Team team(a.rows.teams);
    Index number = Index(blockIdx.x) * team.slots + team.slot, length = Index(a.rows.length);
    if (number >= Index(a.rows.count))
        return;
    int64_t label = a.target[number];
    bool counts = label != a.ignore_index && label >= 0 && label < length;
    Index target = counts ? Index(label) : -1;
    Real slope = counts ? static_cast<const Real *>(a.slopes)[number] : 0;
    Real miss = -mt_expm1(static_cast<const Real *>(a.picked)[number]);

    Row<WIDTH, Index> row(team, length);
    Row<WIDTH, Index>::Of<Score> p = {static_cast<const Score *>(a.probabilities) +
                                      number * length};
    Score *out = static_cast<Score *>(a.out) + number * length;
    row.pass(
        [&](int k, Index at) {
            make_pack<WIDTH>(out + at,
                             [&](int j) { return slope * (at + j == target ? miss : -p(k, j)); });
        },
        p);
}
