// Lists of coordinates whose length is known beforehand, so that a GPU need not wait for a count.
#include "generated/ops/indexing/enumerations.h"

/* op _band_indices(Tensor rows, Tensor firsts, Tensor ends, int total) -> Tensor
 *   The coordinates in columns firsts[i]..ends[i] of each rows[i].
 *   forms: none
 */
static Tensor *band_indices(Tensor *rows, Tensor *firsts, Tensor *ends, int64_t total) {
    OWNED Tensor *out = TRY(tensor_empty(INTS(2, total), DTYPE_INT64, rows->device));
    OWNED Tensor *widths = TRY(mt_sub(ends, firsts));
    OWNED Tensor *stops = TRY(mt_cumsum(widths, 0, DTYPE_NONE));
    TRY(run_list_band(1, rows->numel, out, rows, firsts, ends, stops, total));
    return RETAIN(out);
}

/* op _triangle_indices(Tensor rows, int columns, int edge, bool upper, int total) -> Tensor
 *   Column `row + edge` is the first of the upper part.
 *   forms:    none
 *   let cuts: clamp(rows + edge, 0, columns)
 *   is:       _band_indices(rows, cuts, full_like(rows, columns), total) if upper
 *             else _band_indices(rows, zeros_like(rows), cuts, total)
 */

// The sum of min(k, cap) over 0 <= k < end.
static __int128 capped_sum(__int128 end, __int128 cap) {
    __int128 rising = end < cap ? end : cap;
    return end <= 0 ? 0 : rising * (rising - 1) / 2 + (end - rising) * cap;
}

static Tensor *triangle_indices(const char *name, int64_t rows, int64_t columns, int64_t offset,
                                bool upper, DType dtype, Device device) {
    if (rows < 0 || columns < 0)
        return fail(PyExc_RuntimeError, "%s: %s must be non-negative, got %ld", name,
                    rows < 0 ? "row" : "col", rows < 0 ? rows : columns);
    dtype = dtype_or(dtype, DTYPE_INT64);
    if (!is_integer(dtype))
        return refuse_dtype(name, dtype), NULL;
    int64_t edge = max_int(min_int(offset, columns - !upper), -rows - !upper) + !upper;
    __int128 lower = capped_sum((__int128)rows + edge, columns) - capped_sum(edge, columns);
    __int128 total = upper ? (__int128)rows * columns - lower : lower;
    if (total > INT64_MAX)
        return fail(PyExc_RuntimeError, "%s: the size overflowed for %ld rows and %ld columns",
                    name, rows, columns);
    if (total == 0)
        return mt_empty(INTS(2, 0), dtype, device, FORMAT_NONE);
    // Only the rows that have a part in the triangle.
    int64_t first = upper ? 0 : max_int(1 - edge, 0);
    int64_t end = upper && (__int128)columns - edge < rows ? columns - edge : rows;
    OWNED Tensor *numbers =
        TRY(mt_arange(scalar_int(first), scalar_int(end), scalar_int(1), DTYPE_INT64, device));
    OWNED Tensor *indices =
        TRY(mt__triangle_indices(numbers, columns, edge, upper, (int64_t)total));
    return mt_to_dtype(indices, dtype, false, false, FORMAT_NONE);
}

/* op tril_indices(int row, int col, int offset=0, *, DType? dtype=None, Device? device=None)
 *     -> Tensor
 *   The rows and, below them, the columns of the elements that tril() keeps.
 *   forms: function factory
 *   is:    triangle_indices("tril_indices", row, col, offset, False, dtype, device)
 */

/* op triu_indices(int row, int col, int offset=0, *, DType? dtype=None, Device? device=None)
 *     -> Tensor
 *   The rows and, below them, the columns of the elements that triu() keeps.
 *   forms: function factory
 *   is:    triangle_indices("triu_indices", row, col, offset, True, dtype, device)
 */

/* op unravel_index(Tensor indices, int[1] shape) -> Tensor[]
 *   For each dimension of `shape`, the coordinates of these row-major positions.
 *   forms: function
 */
static Tensors *unravel_index(Tensor *indices, IntList shape) {
    if (!is_integer(indices->dtype))
        return fail(PyExc_TypeError,
                    "unravel_index: expected 'indices' to be integer dtype, but got %s",
                    dtype_name(indices->dtype));
    OWNED Tensors *coordinates = TRY(tensors_new(shape.count));
    OWNED Tensor *rest = TRY(mt_long(indices, FORMAT_NONE));
    for (int64_t d = shape.count - 1; d >= 0; d--) {
        if (shape.items[d] < 0)
            return fail(PyExc_ValueError,
                        "unravel_index: 'shape' cannot have negative values, but got %s",
                        INTS_TEXT(shape));
        OWNED Tensor *size = TRY(wrap_number(scalar_int(shape.items[d])));
        TRY(tensors_put(coordinates, d, mt_remainder(rest, size)));
        if (d)
            REPLACE(rest, TRY(mt_floor_divide(rest, size)));
    }
    return RETAIN(coordinates);
}

static Tensor *side_by_side(Tensors *columns) { return mt_stack(tensors_list(columns), 1); }

/* op _first_nonzeros(Tensor self, int size, int fill_value) -> Tensor
 *   forms:      none
 *   let counts: cumsum(flatten(bool(self)), 0)
 *   let places: searchsorted(counts, arange(size, device=self.device), right=True)
 *   is:         masked_fill(side_by_side(unravel_index(places, self.shape)),
 *                           unsqueeze(places == self.numel, 1), fill_value)
 */

/* op nonzero_static(Tensor self, *, int size, int fill_value=-1) -> Tensor
 *   nonzero(), cut or padded to `size` rows.
 *   forms: function method out
 *   d:     none
 */
static Tensor *nonzero_static(Tensor *self, int64_t size, int64_t fill_value) {
    if (size < 0)
        return fail(PyExc_RuntimeError,
                    "nonzero_static: 'size' must be an non-negative integer, but got %ld", size);
    if (self->ndim == 0 || self->numel == 0)
        return mt_full(INTS(size, self->ndim), scalar_int(fill_value), DTYPE_INT64, self->device);
    return mt__first_nonzeros(self, size, fill_value);
}

// How many ascending sequences of `length` values below `choices` there are, or -1 for too many.
static int64_t count_sequences(int64_t choices, int64_t length) {
    __int128 count = choices > 0;
    for (int64_t k = 1; k <= min_int(length, choices - 1) && count <= INT64_MAX; k++)
        count = count * ((__int128)max_int(length, choices - 1) + k) / k;
    return count > INT64_MAX ? -1 : (int64_t)count;
}

/* op _next_choice(Tensor ranks, Tensor before) -> (Tensor digits, Tensor rests, Tensor shorter)
 *   One digit of the combinatorial number system. before[v] sequences have only digits below v.
 *   forms:      none
 *   let digits: searchsorted(before, ranks, right=True) - 1
 *   is:         digits, ranks - index_select(before, 0, digits),
 *               diff(before, 1, 0, slice(before, 0, 0, 1))
 */

// Fills the rows of `table` with the ascending sequences in dictionary order. Those are the
// descending ones of the mirrored values, counted backwards. Column k then grows by k * `gap`.
static bool fill_sequences(Tensor *table, int64_t choices, int64_t gap) {
    Device device = table->device;
    int64_t length = table->sizes[1];
    OWNED Tensor *ranks = TRY(mt_arange(scalar_int(table->sizes[0] - 1), scalar_int(-1),
                                        scalar_int(-1), DTYPE_INT64, device));
    OWNED Tensor *before = TRY(mt_arange_to(scalar_int(choices), DTYPE_INT64, device));
    for (int64_t k = 1; k < length; k++)
        REPLACE(before, TRY(mt_cumsum(before, 0, DTYPE_NONE)));
    for (int64_t k = 0; k < length; k++) {
        OWNED Tensors *step = TRY(mt__next_choice(ranks, before));
        OWNED Tensor *top = TRY(wrap_number(scalar_int(choices - 1 + k * gap)));
        OWNED Tensor *column = TRY(mt_select(table, 1, k));
        DISCARD(mt_sub_into(top, tensors_at(step, 0), (Into){FORM_OUT, column}));
        REPLACE(ranks, RETAIN(tensors_at(step, 1)));
        REPLACE(before, RETAIN(tensors_at(step, 2)));
    }
    return true;
}

/* op combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor
 *   A row for each way to choose `r` elements of a vector, in the order of itertools.
 *   forms: function
 */
static Tensor *combinations(Tensor *self, int64_t r, bool with_replacement) {
    if (self->ndim != 1)
        return fail(PyExc_RuntimeError, "combinations: Expect a 1D vector, but got shape %s",
                    SHAPE_TEXT(self));
    if (r < 0)
        return fail(PyExc_RuntimeError, "combinations: Expect a non-negative number, but got %ld",
                    r);
    if (r == 0)
        return tensor_empty(INTS(0), self->dtype, self->device);
    int64_t choices = with_replacement ? self->numel : self->numel - (r - 1);
    int64_t count = count_sequences(choices, r);
    if (count < 0)
        return fail(PyExc_RuntimeError, "combinations: too many ways to choose %ld of %ld", r,
                    self->numel);
    OWNED Tensor *table = TRY(tensor_empty(INTS(count, r), DTYPE_INT64, self->device));
    TRY(count == 0 || is_meta(table) || fill_sequences(table, choices, !with_replacement));
    return mt_take(self, table);
}

#include "generated/ops/indexing/enumerations.inc"
