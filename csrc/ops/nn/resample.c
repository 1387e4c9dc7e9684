// Resizing as a linear operator, whose transpose is its derivative.
#include "generated/ops/nn/resample.h"

#include "core/params/resample.h"
#include "ops/op.h"

enum { SPANS, WEIGHTS };

static Tensors *empty_table(int64_t length, int64_t taps, DType dtype, Device device) {
    OWNED Tensor *spans = TRY(tensor_empty(INTS(length, 2), DTYPE_INT64, device));
    OWNED Tensor *weights = TRY(tensor_empty(INTS(length, taps), dtype, device));
    return PACK(spans, weights);
}

static int64_t at_most(double estimate, int64_t limit) {
    return estimate < (double)limit ? (int64_t)estimate : limit;
}

static Tensors *make_table(ResampleAxis axis, int64_t length, DType dtype, Device device) {
    int radius = axis.filter < FILTER_LINEAR ? 0 : (int)axis.filter - FILTER_LINEAR + 1;
    double taps = axis.antialias ? 2 * ceil(radius * fmax(axis.step, 1)) + 1 : fmax(2 * radius, 1);
    axis.taps = at_most(taps, axis.in);
    OWNED Tensors *table = TRY(empty_table(length, axis.taps, dtype, device));
    Tensor *spans = tensors_at(table, SPANS), *weights = tensors_at(table, WEIGHTS);
    TRY(axis.antialias ? run_area_table(1, length, weights, spans, axis)
                       : run_point_table(1, length, weights, spans, axis));
    return RETAIN(table);
}

static Tensors *transpose_table(Tensors *given, ResampleAxis axis) {
    Tensor *weights = tensors_at(given, WEIGHTS);
    int64_t length = weights->sizes[0], given_taps = weights->sizes[1];
    // The outputs that can read one input. The last term allows for positions rounded to float32.
    int64_t taps =
        at_most((double)(given_taps + 1) / axis.step + 3 + (double)(length >> 20), length);
    OWNED Tensors *table = TRY(empty_table(axis.in, taps, weights->dtype, weights->device));
    TRY(run_transposed_table(1, axis.in, tensors_at(table, WEIGHTS), tensors_at(table, SPANS),
                             weights, tensors_at(given, SPANS), taps, given_taps, length));
    return RETAIN(table);
}

static Tensor *fixed_point(Tensor *weights) {
    OWNED Tensor *peak = TRY(mt_amax(weights, NO_INTS, DROP_DIM));
    OWNED Tensor *out = TRY(tensor_empty(shape_of(weights), DTYPE_INT32, weights->device));
    return run_fixed_point_weights(1, out->numel, out, weights, peak) ? RETAIN(out) : NULL;
}

// PyTorch's filters differ in whether a scale factor that leaves the length as it is has an effect.
static bool leaves_alone(ResampleAxis axis, int64_t length, bool bytes) {
    bool by_length = axis.filter == FILTER_LINEAR || axis.antialias || bytes;
    return axis.in == length && (axis.step == 1 || length == 1 || by_length);
}

/* op _resample(Tensor self, int[] source, int[] target, float[] steps, int filter,
 *              bool align_corners, bool antialias, bool transposed) -> Tensor
 *   Resizes the dimensions after the second from `source` to `target`, or applies the transpose.
 *   forms:    none
 *   node:     UpsampleBackward0
 *   d self:   _resample(grad, source, target, steps, filter, align_corners, antialias,
 *                       not transposed)
 */
static Tensor *resample(Tensor *self, IntList source, IntList target, FloatList steps,
                        int64_t filter, bool align_corners, bool antialias, bool transposed) {
    bool copies = filter < FILTER_LINEAR && !transposed;
    bool bytes = !copies && self->dtype == DTYPE_UINT8;
    MemoryFormat format = format_of(self);
    Shape shape;
    shape_assign(&shape, shape_of(self));
    copy_ints(shape.sizes + 2, (transposed ? source : target).items, source.count);
    OWNED Tensor *out =
        TRY(tensor_empty_format(shape_list(&shape), self->dtype, self->device, format));
    if (out->numel == 0 || is_meta(out))
        return RETAIN(out);

    int64_t channels = format == FORMAT_CONTIGUOUS ? 1 : self->sizes[1];
    Resampling plan = {self->sizes[0] * self->sizes[1] / channels, channels, {1, 1, 1}, {1, 1, 1}};
    DType dtype = bytes ? DTYPE_FLOAT64 : copies ? DTYPE_FLOAT32 : arithmetic_dtype(self->dtype);
    Tensor *spans[RESAMPLE_AXES] = {0}, *weights[RESAMPLE_AXES] = {0};
    OWNED Tensors *owner = TRY(tensors_new(2 * (int64_t)RESAMPLE_AXES));
    for (int64_t d = 0, a = RESAMPLE_AXES - source.count; d < source.count; d++, a++) {
        plan.in[a] = self->sizes[2 + d];
        plan.out[a] = out->sizes[2 + d];
        ResampleAxis axis = {source.items[d], 0, steps.items[d], filter, align_corners, antialias};
        if (leaves_alone(axis, target.items[d], bytes))
            continue;
        OWNED Tensors *table = TRY(make_table(axis, target.items[d], dtype, self->device));
        if (transposed)
            REPLACE(table, TRY(transpose_table(table, axis)));
        Tensor *exact = tensors_at(table, WEIGHTS);
        TRY(tensors_put(owner, 2 * a, spans[a] = RETAIN(tensors_at(table, SPANS))));
        TRY(tensors_put(owner, 2 * a + 1, weights[a] = bytes ? fixed_point(exact) : RETAIN(exact)));
    }
    OWNED Tensor *in = TRY(mt_contiguous(self, format));
    TensorList all_spans = {spans, RESAMPLE_AXES}, all_weights = {weights, RESAMPLE_AXES};
    TRY(copies ? run_resample_nearest(out, in, all_spans, plan)
               : run_resample(out, in, all_spans, all_weights, plan));
    return RETAIN(out);
}

#include "generated/ops/nn/resample.inc"
