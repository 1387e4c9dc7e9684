// Counting and listing the true elements of a mask.
#include "cuda/kernels/find_true.h"

#define MOST_THREADS TEAM_THREADS
#include "cuda/kernels/strided.cuh"
#include "cuda/kernels/teams.cuh"

using Index = T0;
constexpr int ROUND = TEAM_THREADS * MASK_RUN;

// A bit for each true element of the run that starts at `first`.
INLINE unsigned truths(const FindArguments &a, Index first) {
    unsigned bits = 0;
    if (a.packed && first + MASK_RUN <= Index(a.numel)) {
        Loaded<uint8_t, MASK_RUN> run = pack_at<MASK_RUN>(a.mask + first);
        FOR_UNROLLED (j, MASK_RUN)
            bits |= (run[j] != 0) << j;
    } else {
        for (int j = 0; j < MASK_RUN && first + j < Index(a.numel); j++)
            bits |= (a.mask[offset_in(a.elements, first + j)] != 0) << j;
    }
    return bits;
}

// Calls visit(first, bits) for each run of this thread, equally often in all threads of the block.
template <class Visit> INLINE void each_run(const FindArguments &a, Visit visit) {
    Index begin = blockIdx.x * Index(a.share),
          end = smaller(begin + Index(a.share), Index(a.numel));
    for (Index start = begin; start < end; start += ROUND) {
        Index first = start + threadIdx.x * MASK_RUN;
        visit(first, truths(a, first));
    }
}

GLOBAL(count_true, FindArguments) {
    Index count = 0;
    each_run(a, [&](Index, unsigned bits) { count += __popc(bits); });
    count = block_sum(count);
    if (threadIdx.x == 0)
        a.counts[blockIdx.x] = count;
}

GLOBAL(find_true, FindArguments) {
    Index done = 0;
    for (unsigned block = threadIdx.x; block < blockIdx.x; block += TEAM_THREADS)
        done += a.counts[block];
    done = block_sum(done);
    Team block({TEAM_BITS, 0});
    each_run(a, [&](Index first, unsigned bits) {
        Scanned<int> counts = block.scan(__popc(bits), 0, [](int x, int y) { return x + y; });
        for (Index at = done + counts.before; bits && at < a.capacity; at++, bits &= bits - 1)
            a.found[at] = offset_in(a.elements, first + __ffs(bits) - 1, 1);
        done += counts.total;
    });
    if (blockIdx.x + 1 ==
        gridDim.x) // only if another stream has changed the mask since it was counted
        for (Index at = done + threadIdx.x; at < a.capacity; at += TEAM_THREADS)
            a.found[at] = 0;
}
