// The kernels of GradScaler.
#include "cuda/kernels/many.cuh"

typedef T0 Stored;

GLOBAL(unscale, UnscaleArguments) {
    if (a.unless && *a.unless != 0)
        return;
    float factor = *a.factor;
    bool spoiled = false;
    for_each_place<Stored, 1>(a.grads, tensor_of_block(a.grads), factor != 1, [&](auto *x) {
        *x *= factor;
        spoiled |= !(mt_abs(widen(convert<Stored>(*x))) < INFINITY);
    });
    if (spoiled && a.found_inf)
        *a.found_inf = 1;
}

GLOBAL(update_scale, ScaleArguments) {
    bool spoiled = *a.found_inf != 0;
    if (!spoiled && ++*a.tracker < a.interval)
        return;
    float next = (float)(*a.scale * (spoiled ? a.backoff : a.growth));
    if (next >= FLT_MIN && next <= FLT_MAX)
        *a.scale = next;
    *a.tracker = 0;
}
