// Evenly spaced numbers.
#include "generated/cpu/vector/progression.h"

enum { BLOCK = 512 };

typedef struct {
    Out out;
    Scalar start, step;
    int64_t origin;
} Progression;

static Status fill_range(const void *context, int64_t begin, int64_t end) {
    const Progression *p = context;
    int64_t stride = p->out->strides[0] * dtype_size(p->out->dtype);
    bool exact = p->step.kind == KIND_INTEGER;
    union {
        uint64_t integers[BLOCK];
        double reals[BLOCK];
    } block;
    for (int64_t at = begin; at < end; at += BLOCK) {
        int count = (int)min_int(BLOCK, end - at);
        int64_t first = at - p->origin;
        if (exact)
            for (int i = 0; i < count; i++)
                block.integers[i] = p->start.integer + (uint64_t)p->step.integer * (first + i);
        else
            for (int i = 0; i < count; i++)
                block.reals[i] = p->start.real + p->step.real * ((double)first + i);
        cpu_cast_strided((char *)p->out->data + at * stride, p->out->dtype, stride, (char *)&block,
                         exact ? DTYPE_INT64 : DTYPE_FLOAT64, 8, count);
    }
    return STATUS_OK;
}

// Sets element i of a vector to start + step * (i - origin). The two numbers are both integers or
// both floating, and the arithmetic is in 64 bits.
KERNEL(progression, Out out, Scalar start, Scalar step, int64_t origin) {
    return parallel_for(out->numel, 2 * GRAIN, fill_range,
                        &(Progression){out, start, step, origin});
}
