#include "cuda/walk.h"

#include <stdlib.h>

_Static_assert(WALK_OPERANDS == MAX_OPERANDS, "a walk carries a plan's operands");

// A power of two, so that a cut keeps rows aligned. Tests lower it to reach the cutting.
static int64_t longest_piece(void) {
    static int64_t longest;
    if (!longest) {
        const char *bits = getenv("MYTORCH_CUDA_INDEX_BITS");
        longest = 1L << (bits ? max_int(min_int(strtol(bits, NULL, 10), 30), 4) : 30);
    }
    return longest;
}

void walks_init(Walks *walks, const Plan *plan) {
    int cut = 0;
    int64_t inner = 1, longest = longest_piece();
    while (cut + 1 < min_int(plan->ndim, WALK_DIMS) && inner * plan->sizes[cut] < plan->numel &&
           inner * plan->sizes[cut] <= longest)
        inner *= plan->sizes[cut++];
    *walks = (Walks){plan, cut, inner, longest / max_int(inner, 1), 0};
}

bool walks_next(Walks *walks, Walk *walk) {
    const Plan *plan = walks->plan;
    if (walks->position >= plan->numel)
        return false;
    int cut = walks->cut;
    int64_t outer = walks->position / walks->inner;
    int64_t length = min_int(walks->step, plan->sizes[cut] - outer % plan->sizes[cut]);
    memcpy(walk->data, plan->data, sizeof walk->data);
    for (int d = cut; outer; outer /= plan->sizes[d++])
        for (int i = 0; i < plan->count; i++)
            walk->data[i] += outer % plan->sizes[d] * plan->strides[d][i];
    for (int d = 0; d <= cut; d++) {
        walk->sizes[d] = divider_for((uint32_t)(d == cut ? length : plan->sizes[d]));
        memcpy(walk->strides[d], plan->strides[d], sizeof walk->strides[d]);
    }
    walk->ndim = cut + 1;
    walk->numel = (uint32_t)(walks->inner * length);
    walk->first = walks->position;
    walks->position += walk->numel;
    return true;
}
