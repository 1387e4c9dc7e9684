// Rearranging channels: among themselves, or in trade for resolution.
#include "generated/ops/nn/pixel_shuffle.h"

static bool check_images(const char *name, const Tensor *self, int64_t factor) {
    if (self->ndim < 3)
        return fail(PyExc_RuntimeError,
                    "%s expects input to have at least 3 dimensions, but its shape is %s", name,
                    SHAPE_TEXT(self));
    if (factor <= 0 || factor > INT32_MAX)
        return fail(PyExc_RuntimeError, "%s expects a positive factor below 2**31, but got %ld",
                    name, factor);
    return true;
}

// Shows each image with the five sizes `apart`, and copies them in `order` to the shape `image`.
static Tensor *regroup(const char *name, Tensor *self, const int64_t *apart, const int64_t *order,
                       const int64_t *image) {
    int batch = self->ndim - 3;
    TRY(check_rank(name, batch + 5));
    int64_t sizes[MAX_DIMS], dims[MAX_DIMS];
    for (int d = 0; d < batch + 5; d++) {
        sizes[d] = d < batch ? self->sizes[d] : apart[d - batch];
        dims[d] = d < batch ? d : batch + order[d - batch];
    }
    OWNED Tensor *parts = TRY(mt_view(self, (IntList){sizes, batch + 5}));
    OWNED Tensor *ordered = TRY(mt_permute(parts, (IntList){dims, batch + 5}));
    copy_ints(sizes + batch, image, 3);
    OWNED Tensor *result = TRY(mt__reshape_copy(ordered, (IntList){sizes, self->ndim}));
    return mt_contiguous(result, format_of(self));
}

/* op pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
 *   Turns images of shape (C * r * r, H, W) into (C, H * r, W * r).
 *   forms: function
 */
static Tensor *pixel_shuffle(Tensor *self, int64_t r) {
    TRY(check_images("pixel_shuffle", self, r));
    const int64_t *image = self->sizes + self->ndim - 3;
    int64_t c = image[0] / (r * r), h = image[1], w = image[2];
    if (image[0] % (r * r) || max_int(h, w) > INT64_MAX / r)
        return fail(PyExc_RuntimeError,
                    "pixel_shuffle expects its input's 'channel' dimension to be divisible by the "
                    "square of upscale_factor, but got shape %s for factor %ld",
                    SHAPE_TEXT(self), r);
    return regroup("pixel_shuffle", self, (int64_t[]){c, r, r, h, w}, (int64_t[]){0, 3, 1, 4, 2},
                   (int64_t[]){c, h * r, w * r});
}

/* op pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
 *   Turns images of shape (C, H * r, W * r) into (C * r * r, H, W).
 *   forms: function
 */
static Tensor *pixel_unshuffle(Tensor *self, int64_t r) {
    TRY(check_images("pixel_unshuffle", self, r));
    const int64_t *image = self->sizes + self->ndim - 3;
    int64_t c = image[0], h = image[1] / r, w = image[2] / r;
    if (image[1] % r || image[2] % r || c > INT64_MAX / (r * r))
        return fail(PyExc_RuntimeError,
                    "pixel_unshuffle expects height and width to be divisible by downscale_factor, "
                    "but got shape %s for factor %ld",
                    SHAPE_TEXT(self), r);
    return regroup("pixel_unshuffle", self, (int64_t[]){c, h, r, w, r}, (int64_t[]){0, 2, 4, 1, 3},
                   (int64_t[]){c * r * r, h, w});
}

/* op channel_shuffle(Tensor self, int groups) -> Tensor
 *   Splits the channels into groups, and takes one from each group in turn.
 *   forms: function
 *   alias: native_channel_shuffle
 */
static Tensor *channel_shuffle(Tensor *self, int64_t groups) {
    if (self->ndim < 3)
        return fail(PyExc_RuntimeError,
                    "channel_shuffle expects input with > 2 dims, but got input with sizes %s",
                    SHAPE_TEXT(self));
    if (groups <= 0)
        return fail(PyExc_RuntimeError,
                    "channel_shuffle: Number of groups to divide channels in must be positive. "
                    "Value of groups:%ld",
                    groups);
    if (self->sizes[1] % groups)
        return fail(PyExc_RuntimeError,
                    "channel_shuffle: Number of channels must be divisible by groups. Got %ld "
                    "channels and %ld groups.",
                    self->sizes[1], groups);
    int64_t members = self->sizes[1] / groups;
    OWNED Tensor *grouped = TRY(mt_unflatten(self, 1, INTS(groups, members)));
    OWNED Tensor *dealt = TRY(mt_transpose(grouped, 1, 2));
    if (format_of(self) == FORMAT_CONTIGUOUS)
        return mt__reshape_copy(dealt, shape_of(self));
    Shape shape;
    shape_assign(&shape, (IntList){self->sizes + 1, self->ndim - 1});
    shape.sizes[0] = self->sizes[0];
    shape.sizes[shape.ndim++] = self->sizes[1];
    OWNED Tensor *last = TRY(mt_movedim(dealt, INTS(1, 2), INTS(-2, -1)));
    OWNED Tensor *pixels = TRY(mt__reshape_copy(last, shape_list(&shape)));
    return mt_movedim(pixels, INTS(-1), INTS(1));
}

#include "generated/ops/nn/pixel_shuffle.inc"
