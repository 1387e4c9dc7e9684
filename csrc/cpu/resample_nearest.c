// Resizing that only copies.
#include "generated/cpu/resample_nearest.h"

#include "core/params/resample.h"
#include "cpu/kernel.h"

typedef struct {
    char *out;
    const char *in;
    const int64_t *spans[RESAMPLE_AXES];
    Resampling plan;
    int64_t pixel; // bytes
} Job;

INLINE int64_t source_of(const int64_t *spans, int64_t i) { return spans ? spans[2 * i] : i; }

INLINE void pick_pixels(char *out, const char *in, const int64_t *spans, int64_t count,
                        int64_t pixel) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(out + i * pixel, in + spans[2 * i] * pixel, pixel);
}

static void pick_row(char *out, const char *in, const int64_t *spans, int64_t count,
                     int64_t pixel) {
    switch (pixel) {
    case 1: pick_pixels(out, in, spans, count, 1); break;
    case 2: pick_pixels(out, in, spans, count, 2); break;
    case 3: pick_pixels(out, in, spans, count, 3); break;
    case 4: pick_pixels(out, in, spans, count, 4); break;
    case 8: pick_pixels(out, in, spans, count, 8); break;
    case 12: pick_pixels(out, in, spans, count, 12); break;
    default: pick_pixels(out, in, spans, count, pixel);
    }
}

static Status pick_rows(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    const int64_t *from = job->plan.in, *to = job->plan.out;
    int64_t length = to[2] * job->pixel, previous = -1;
    for (int64_t i = begin, sheet = begin / to[1]; i < end; sheet++) {
        int64_t top = (sheet / to[0] * from[0] + source_of(job->spans[0], sheet % to[0])) * from[1];
        for (int64_t y = i - sheet * to[1]; y < to[1] && i < end; y++, i++) {
            int64_t source = top + source_of(job->spans[1], y);
            char *out = job->out + i * length;
            const char *in = job->in + source * from[2] * job->pixel;
            if (source == previous || !job->spans[2])
                memcpy(out, source == previous ? out - length : in, length);
            else
                pick_row(out, in, job->spans[2], to[2], job->pixel);
            previous = source;
        }
    }
    return STATUS_OK;
}

// Each output is the first cell of its spans. An axis without spans stays as it is. Any dtype.
KERNEL(resample_nearest, Out out, In in, InList spans, Resampling plan) {
    Job job = {out->data, in->data, {0}, plan, plan.channels * dtype_size(in->dtype)};
    for (int a = 0; a < RESAMPLE_AXES; a++)
        job.spans[a] = spans.items[a].data;
    int64_t row = plan.out[2] * plan.channels;
    return parallel_for(out->numel / row, grain_for(row), pick_rows, &job);
}
