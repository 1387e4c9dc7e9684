// Copies that repeat elements.
#include "generated/ops/repeat.h"

// Repeats each dimension as a whole, or each of its indices in turn. There is a count for every
// dimension, and any further ones add leading dimensions. The copy is of an expanded view.
static Tensor *repeat_dims(const char *name, Tensor *self, IntList counts, bool interleave) {
    TRY(check_rank(name, counts.count));
    int64_t apart[2 * MAX_DIMS], expanded[2 * MAX_DIMS], merged[MAX_DIMS], ndim = 0;
    for (int64_t d = 0, own = self->ndim - counts.count; d < counts.count; d++, own++) {
        int64_t size = own < 0 ? 1 : self->sizes[own], count = counts.items[d];
        if (count < 0)
            return fail(PyExc_RuntimeError, "%s: Repeats must be non-negative, but got %ld", name,
                        count);
        if (__builtin_mul_overflow(size, count, &merged[d]))
            return fail(PyExc_RuntimeError, "%s: %ld times the size %ld overflowed", name, count,
                        size);
        for (int side = 0; side < 2; side++) {
            bool is_count = side == interleave;
            apart[ndim] = is_count ? 1 : size;
            expanded[ndim] = is_count ? count : size;
            ndim += expanded[ndim] != 1;
        }
    }
    OWNED Tensor *spaced = TRY(mt_view(self, (IntList){apart, ndim}));
    OWNED Tensor *repeated = TRY(mt_expand(spaced, (IntList){expanded, ndim}));
    return mt__reshape_copy(repeated, (IntList){merged, counts.count});
}

/* op repeat(Tensor self, int[] repeats) -> Tensor
 *   Copies of the tensor side by side, so many along each dimension.
 *   forms: method
 */
static Tensor *repeat(Tensor *self, IntList repeats) {
    if (repeats.count < self->ndim)
        return fail(PyExc_RuntimeError,
                    "repeat: Number of dimensions of repeat dims can not be smaller than number of "
                    "dimensions of tensor, but got %s for shape %s",
                    INTS_TEXT(repeats), SHAPE_TEXT(self));
    return repeat_dims("repeat", self, repeats, false);
}

/* op tile(Tensor self, int[] dims) -> Tensor
 *   Like repeat(), but leading counts of 1 may be left out.
 */
static Tensor *tile(Tensor *self, IntList dims) {
    int64_t counts[MAX_DIMS], missing = self->ndim - dims.count;
    for (int d = 0; missing > 0 && d < self->ndim; d++)
        counts[d] = d < missing ? 1 : dims.items[d - missing];
    return repeat_dims("tile", self, missing > 0 ? (IntList){counts, self->ndim} : dims, false);
}

static bool check_output_size(OptionalInt output_size, int64_t size) {
    return int_or(output_size, size) == size ||
           fail(PyExc_RuntimeError,
                "repeat_interleave: Invalid output_size, expected %ld but got %ld", size,
                output_size.value);
}

/* op repeat_interleave(Tensor self, int repeats, int? dim=None, *, int? output_size=None) -> Tensor
 *   Repeats each index of a dimension in turn, or without `dim` each element.
 */
static Tensor *repeat_interleave(Tensor *self, int64_t repeats, OptionalInt dim,
                                 OptionalInt output_size) {
    OWNED Tensor *input = TRY(dim.given && self->ndim ? RETAIN(self) : mt_flatten(self, 0, -1));
    int at = TRY_INT(wrap_dim(int_or(dim, 0), input->ndim));
    int64_t counts[MAX_DIMS];
    for (int d = 0; d < input->ndim; d++)
        counts[d] = d == at ? repeats : 1;
    OWNED Tensor *result =
        TRY(repeat_dims("repeat_interleave", input, (IntList){counts, input->ndim}, true));
    return check_output_size(output_size, result->sizes[at]) ? RETAIN(result) : NULL;
}

#include "generated/ops/repeat.inc"
