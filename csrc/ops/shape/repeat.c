// Copies that repeat elements.
#include "generated/ops/shape/repeat.h"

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

static bool read_integer(Tensor *fresh, int64_t *value) {
    OWNED Tensor *tensor = TRY(fresh);
    Scalar number;
    TRY(read_scalar(tensor, &number));
    *value = number.integer;
    return true;
}

// The sum of counts, which must be small enough not to have wrapped around.
static bool total_count(Tensor *repeats, int64_t *total) {
    int64_t least, most;
    TRY(read_integer(mt_amin(repeats, EMPTY_INTS, false), &least));
    TRY(read_integer(mt_amax(repeats, EMPTY_INTS, false), &most));
    if (least < 0)
        return fail(PyExc_RuntimeError,
                    "repeat_interleave: repeats can not be negative, but got %ld", least);
    if (most >= INT64_MAX / repeats->numel)
        return fail(PyExc_RuntimeError, "repeat_interleave: %ld repeats overflowed", most);
    return read_integer(mt_sum(repeats, NO_INTS, false, DTYPE_NONE), total);
}

/* op repeat_interleave.positions(Tensor repeats, *, int? output_size=None) -> Tensor
 *   With only the counts: each position, as often as its count says.
 *   d: none
 */
static Tensor *repeat_positions(Tensor *repeats, OptionalInt output_size) {
    if (repeats->ndim != 1 || (repeats->dtype != DTYPE_INT64 && repeats->dtype != DTYPE_INT32))
        return fail(
            PyExc_RuntimeError,
            "repeat_interleave: repeats must be an int32 or int64 vector, but got %s of shape %s",
            dtype_name(repeats->dtype), SHAPE_TEXT(repeats));
    if (is_meta(repeats) && output_size.given)
        return tensor_empty(INTS(output_size.value), repeats->dtype, repeats->device);
    int64_t total = 0;
    TRY(repeats->numel == 0 || total_count(repeats, &total));
    TRY(check_output_size(output_size, total));
    // The position grows by one wherever a run ends.
    OWNED Tensor *ends = TRY(mt_cumsum(repeats, 0, DTYPE_INT64));
    OWNED Tensor *steps = TRY(mt_zeros(INTS(total + 1), repeats->dtype, repeats->device));
    DISCARD(mt_scatter_value_combining_(steps, 0, ends, scalar_int(1), "add"));
    OWNED Tensor *inside = TRY(mt_slice(steps, 0, 0, total, 1));
    return mt_cumsum(inside, 0, repeats->dtype);
}

/* op repeat_interleave.each(Tensor self, Tensor repeats, int? dim=None, *,
 *                           int? output_size=None) -> Tensor
 */
static Tensor *repeat_each(Tensor *self, Tensor *repeats, OptionalInt dim,
                           OptionalInt output_size) {
    OWNED Tensor *input = TRY(dim.given ? RETAIN(self) : mt_flatten(self, 0, -1));
    int at = TRY_INT(wrap_dim(int_or(dim, 0), input->ndim));
    int64_t size = size_at(input, at);
    if (repeats->ndim > 1 || (repeats->numel != 1 && repeats->numel != size))
        return fail(PyExc_RuntimeError,
                    "repeat_interleave: repeats must have the same size as input along dim (%ld), "
                    "or one element, but its shape is %s",
                    size, SHAPE_TEXT(repeats));
    OWNED Tensor *counts = TRY(mt_expand(repeats, INTS(size)));
    OWNED Tensor *positions = TRY(mt_repeat_interleave_positions(counts, output_size));
    return mt_index_select(input, at, positions);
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

#include "generated/ops/shape/repeat.inc"
