// Padding. A list of widths has two for each dimension, before and after, from the last one back.
#include "generated/ops/nn/pad.h"

// The new indices on one side of a dimension, and the indices of the padded tensor that they repeat.
typedef struct {
    int dim;
    int64_t start, width, source_start, source_width;
} Border;

// `side` is a position in `widths`.
static Border border_of(const Tensor *padded, IntList widths, int64_t side, PadMode mode) {
    int dim = padded->ndim - 1 - (int)(side / 2);
    int64_t width = widths.items[side], first = widths.items[side & ~1];
    int64_t end = padded->sizes[dim] - widths.items[side | 1];
    bool after = side & 1;
    int64_t source = mode == PAD_REFLECT     ? (after ? end - 1 - width : first + 1)
                     : mode == PAD_REPLICATE ? (after ? end - 1 : first)
                                             : (after ? first : end - width);
    return (Border){dim, after ? end : 0, width, source, mode == PAD_REPLICATE ? 1 : width};
}

// The view without the borders.
static Tensor *trim(Tensor *padded, IntList widths) {
    OWNED Tensor *inner = RETAIN(padded);
    for (int64_t side = 0; side < widths.count; side += 2) {
        int64_t dim = padded->ndim - 1 - side / 2;
        int64_t start = widths.items[side], end = padded->sizes[dim] - widths.items[side + 1];
        if (end - start != padded->sizes[dim])
            REPLACE(inner, TRY(mt_slice(inner, dim, start, end, 1)));
    }
    return RETAIN(inner);
}

/* op _add_borders(Tensor self, int[] widths, int mode, Scalar value) -> Tensor
 *   No width is negative.
 *   forms:  none
 *   node:   PadBackward0
 *   d self: _fold_borders(grad, widths, mode) if mode > 0 else trim(grad, widths)
 */
static Tensor *add_borders(Tensor *self, IntList widths, int64_t mode, Scalar value) {
    Shape shape;
    shape_assign(&shape, shape_of(self));
    for (int64_t side = 0; side < widths.count; side++) {
        int64_t *size = &shape.sizes[self->ndim - 1 - side / 2];
        if (__builtin_add_overflow(*size, widths.items[side], size))
            return fail(PyExc_RuntimeError, "pad: the padding %s overflowed", INTS_TEXT(widths));
    }
    MemoryFormat format = format_of(self);
    OWNED Tensor *result =
        TRY(tensor_empty_format(shape_list(&shape), self->dtype, self->device, format));
    OWNED Tensor *input = TRY(mt_contiguous(self, format));
    OWNED Tensor *output = RETAIN(result);
    int64_t before[MAX_DIMS + 1] = {0};
    for (int64_t side = 0; side < widths.count; side += 2)
        before[self->ndim - 1 - side / 2] = widths.items[side];
    if (format != FORMAT_CONTIGUOUS) { // the kernel takes the dimensions in their order in memory
        REPLACE(input, TRY(mt_movedim(input, INTS(1), INTS(-1))));
        REPLACE(output, TRY(mt_movedim(output, INTS(1), INTS(-1))));
        before[self->ndim] = before[1];
        copy_ints(before + 1, before + 2, self->ndim - 1);
    }
    return run_pad(output, input, before, mode, value) ? RETAIN(result) : NULL;
}

/* op _fold_borders(Tensor self, int[] widths, int mode) -> Tensor
 *   Adds each border to the elements that it repeats, and drops it.
 *   forms:  none
 *   d self: _add_borders(grad, widths, mode, 0)
 */
static Tensor *fold_borders(Tensor *self, IntList widths, int64_t mode) {
    OWNED Tensor *total =
        TRY(mt_to_dtype(self, arithmetic_dtype(self->dtype), false, true, FORMAT_PRESERVE));
    for (int64_t side = 0; side < widths.count; side++) {
        Border border = border_of(total, widths, side, mode);
        if (border.width == 0)
            continue;
        OWNED Tensor *part = TRY(mt_narrow(total, border.dim, border.start, border.width));
        REPLACE(part,
                TRY(mode == PAD_REFLECT     ? mt_flip(part, INTS(border.dim))
                    : mode == PAD_REPLICATE ? mt_sum(part, INTS(border.dim), KEEP_DIM, DTYPE_NONE)
                                            : mt_clone(part, FORMAT_PRESERVE)));
        OWNED Tensor *source =
            TRY(mt_narrow(total, border.dim, border.source_start, border.source_width));
        DISCARD(mt_add_(source, part));
    }
    OWNED Tensor *inner = TRY(trim(total, widths));
    return mt_to_dtype(inner, self->dtype, false, true, FORMAT_PRESERVE);
}

// A negative width cuts elements off.
typedef struct {
    int64_t added[2 * MAX_DIMS], removed[2 * MAX_DIMS];
} Widths;

static bool check_pairs(const Tensor *self, IntList pad) {
    if (pad.count % 2)
        return fail(PyExc_RuntimeError, "pad: Padding length must be divisible by 2, but got %s",
                    INTS_TEXT(pad));
    return pad.count <= 2 * (int64_t)self->ndim ||
           fail(PyExc_RuntimeError,
                "pad: Padding length should be less than or equal to two times the input dimension "
                "but got padding length %ld and input of dimension %d",
                pad.count, self->ndim);
}

static Widths split_widths(IntList pad) {
    Widths widths = {0};
    for (int64_t side = 0; side < pad.count; side++) {
        widths.added[side] = max_int(pad.items[side], 0);
        widths.removed[side] = -max_int(min_int(pad.items[side], 0), -INT64_MAX);
    }
    return widths;
}

// Leaves at least `least` indices of each dimension.
static Tensor *cut_off(Tensor *self, IntList pad, const int64_t *removed, int64_t least) {
    for (int64_t side = 0; side < pad.count; side += 2) {
        int64_t dim = self->ndim - 1 - side / 2, size = self->sizes[dim];
        if (removed[side] > size || removed[side + 1] > size - removed[side] - least)
            return fail(PyExc_RuntimeError,
                        "pad: the padding %s removes too much of dimension %ld, whose size is %ld",
                        INTS_TEXT(pad), dim, size);
    }
    return trim(self, (IntList){removed, pad.count});
}

/* op constant_pad_nd(Tensor self, int[] pad, Scalar value=0) -> Tensor
 *   Surrounds the last dimensions with a value, as nn.functional.pad() does.
 *   forms: function
 */
static Tensor *pad_constant(Tensor *self, IntList pad, Scalar value) {
    TRY(check_pairs(self, pad));
    TRY(check_scalar_fits("pad", value, self->dtype));
    Widths widths = split_widths(pad);
    OWNED Tensor *kept = TRY(cut_off(self, pad, widths.removed, 0));
    return mt__add_borders(kept, (IntList){widths.added, pad.count}, PAD_CONSTANT, value);
}

static Tensor *pad_circular(Tensor *self, IntList pad) {
    Widths widths = split_widths(pad);
    OWNED Tensor *kept = TRY(cut_off(self, pad, widths.removed, 0));
    for (int64_t side = 0; side < pad.count; side++)
        if (pad.items[side] > kept->sizes[kept->ndim - 1 - side / 2])
            return fail(PyExc_RuntimeError,
                        "pad: Padding value causes wrapping around more than once: %s for shape %s",
                        INTS_TEXT(pad), SHAPE_TEXT(self));
    return mt__add_borders(kept, (IntList){widths.added, pad.count}, PAD_CIRCULAR, scalar_int(0));
}

/* op _pad_from_edges(Tensor self, int[] pad, int mode) -> Tensor
 *   Reflects or replicates. Unlike the other modes, these also repeat what is then cut off.
 *   forms:    none
 *   autocast: cpu=float32
 */
static Tensor *pad_from_edges(Tensor *self, IntList pad, int64_t mode) {
    int64_t channels = self->ndim - pad.count / 2 - 1;
    if (product(self->sizes, channels, self->ndim) == 0)
        return fail(PyExc_RuntimeError,
                    "pad: Expected a tensor with possibly 0 batch size and other non-zero "
                    "dimensions for input, but got: %s",
                    SHAPE_TEXT(self));
    for (int64_t side = 0; mode == PAD_REFLECT && side < pad.count; side++)
        if (pad.items[side] >= self->sizes[self->ndim - 1 - side / 2])
            return fail(PyExc_RuntimeError,
                        "pad: Padding size should be less than the corresponding input dimension, "
                        "but got: padding %s at dimension %ld of input %s",
                        INTS_TEXT(pad), self->ndim - 1 - side / 2, SHAPE_TEXT(self));
    Widths widths = split_widths(pad);
    OWNED Tensor *padded =
        TRY(mt__add_borders(self, (IntList){widths.added, pad.count}, mode, scalar_int(0)));
    OWNED Tensor *kept = TRY(cut_off(padded, pad, widths.removed, 1));
    return kept == padded ? RETAIN(kept) : mt_clone(kept, format_of(padded));
}

/* op pad(Tensor self, int[] pad, str mode="constant", Scalar? value=None) -> Tensor
 *   Widens the last dimensions: `pad` has the widths before and after each, from the last one back.
 *   The mode is "constant", "reflect", "replicate" or "circular". A negative width removes elements.
 *   module: nn
 */
static Tensor *pad_tensor(Tensor *self, IntList pad, const char *mode, Scalar value) {
    PadMode how = TRY_INT(choose("pad", "mode", mode, "constant|reflect|replicate|circular",
                                 PyExc_NotImplementedError));
    if (how == PAD_CONSTANT)
        return pad_constant(self, pad, value.kind ? value : scalar_int(0));
    TRY(check_pairs(self, pad));
    if (value.kind && !scalar_equals(value, 0))
        return fail(PyExc_RuntimeError, "pad: Padding mode \"%s\" doesn't take in value argument",
                    mode);
    int64_t leading = self->ndim - pad.count / 2;
    if (pad.count < 2 || pad.count > 6 || leading < 1 || leading > 2)
        return fail(PyExc_NotImplementedError,
                    "pad: Padding size %ld is not supported for %dD input tensor. Mode \"%s\" pads "
                    "the 1 to 3 dimensions that follow the channels and an optional batch",
                    pad.count, self->ndim, mode);
    if (how == PAD_REFLECT && pad.count == 6) // the one that PyTorch's autocast leaves alone
        return pad_from_edges(self, pad, how);
    return how == PAD_CIRCULAR ? pad_circular(self, pad) : mt__pad_from_edges(self, pad, how);
}

#include "generated/ops/nn/pad.inc"
