// Reductions of consecutive runs of a dimension.
#include "generated/ops/reductions/segments.h"

#include "ops/reductions/reduction.h"

enum { SUM, MEAN, PRODUCT, MAX, MIN };

// `t`, whose dimensions are the first ones of `data`, with ones for the others.
static Tensor *aligned(Tensor *t, const Tensor *data) {
    int64_t sizes[MAX_DIMS];
    for (int d = 0; d < data->ndim; d++)
        sizes[d] = d < t->ndim ? t->sizes[d] : 1;
    return mt_reshape(t, (IntList){sizes, data->ndim});
}

static Tensor *filled_along(Tensor *like, int64_t dim, int64_t length, Scalar value) {
    Shape shape;
    shape_assign(&shape, shape_of(like));
    shape.sizes[dim] = length;
    return mt_full(shape_list(&shape), value, like->dtype, like->device);
}

static IntList leading_shape(const Tensor *t, int64_t count) { return (IntList){t->sizes, count}; }

/* op _reduce_segments(Tensor data, Tensor offsets, int axis, str reduce, Scalar initial) -> Tensor
 *   Elements before the first segment and after the last go to two spare ones.
 *   forms:      none
 *   let count:  offsets.shape[-1] - 1
 *   let steps:  arange(data.shape[axis], device=data.device)
 *   let owners: searchsorted(offsets, expand(steps, leading_shape(data, axis + 1)), right=True)
 *   let totals: scatter_reduce(filled_along(data, axis, count + 2, initial), axis,
 *                              expand(aligned(owners, data), data.shape), data, reduce)
 *   is:         clone(narrow(totals, axis, 1, count), memory_format=FORMAT_CONTIGUOUS)
 */

/* op _segment_means(Tensor sums, Tensor offsets, bool seeded) -> Tensor
 *   forms:       none
 *   let lengths: aligned(diff(offsets), sums)
 *   let means:   sums / clamp_min(lengths, 1)
 *   is:          means if seeded else masked_fill(means, lengths == 0, NAN)
 */

/* op _offsets_fit(Tensor offsets, int size, bool exactly) -> Tensor
 *   forms:    none
 *   let last: select(offsets, -1, -1)
 *   is:       all(diff(offsets) >= 0) & all(offsets >= 0)
 *             & all(last == size if exactly else last <= size)
 */

static Tensor *segment_offsets(Tensor *data, Tensor *lengths, Tensor *offsets, int axis,
                               bool unsafe) {
    Tensor *given = offsets ? offsets : lengths;
    if (!given)
        return fail(PyExc_RuntimeError,
                    "segment_reduce(): Either lengths or offsets must be defined.");
    TRY(check_kind("segment_reduce", given, KIND_INTEGER));
    if (given->ndim != axis + 1 || data->ndim <= axis || (offsets && !offsets->sizes[axis]) ||
        !ints_equal(leading_shape(given, axis), leading_shape(data, axis)))
        return fail(PyExc_RuntimeError,
                    "segment_reduce(): Expected axis %d to be the last dimension of %s, and those "
                    "before it to match the data's, but got shapes %s and %s",
                    axis, offsets ? "offsets" : "lengths", SHAPE_TEXT(given), SHAPE_TEXT(data));
    OWNED Tensor *bounds = TRY(offsets ? RETAIN(offsets) : mt_cumsum(lengths, -1, DTYPE_NONE));
    if (!offsets)
        REPLACE(bounds, TRY(mt_constant_pad_nd(bounds, INTS(1, 0), scalar_int(0))));
    if (unsafe || is_meta(bounds))
        return RETAIN(bounds);
    Scalar fits;
    OWNED Tensor *verdict = TRY(mt__offsets_fit(bounds, data->sizes[axis], !offsets));
    TRY(read_scalar(verdict, &fits));
    if (fits.integer)
        return RETAIN(bounds);
    return fail(PyExc_RuntimeError, "segment_reduce(): Expected %s the size of the axis, %ld",
                offsets ? "offsets to ascend between 0 and"
                        : "all rows of lengths to be non-negative, and to sum to",
                data->sizes[axis]);
}

/* op segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None,
 *                   Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None)
 *     -> Tensor
 *   The sum, mean, prod, max or min of each run along `axis`, given their lengths or their bounds.
 *   `unsafe` skips the check of those, for which a GPU must wait.
 *   forms: function
 */
static Tensor *segment_reduce(Tensor *data, const char *reduce, Tensor *lengths, Tensor *indices,
                              Tensor *offsets, int64_t axis, bool unsafe, Scalar initial) {
    static const struct {
        const char *name;
        double identity;
    } kinds[] = {{"sum", 0}, {"sum", 0}, {"prod", 1}, {"amax", -INFINITY}, {"amin", INFINITY}};
    int kind = TRY_INT(choose("segment_reduce", "reduce", reduce, "sum|mean|prod|max|min|amax|amin",
                              PyExc_RuntimeError));
    kind = kind > MIN ? kind - MIN - 1 + MAX : kind;
    if (indices)
        return fail(PyExc_RuntimeError,
                    "segment_reduce(): indices based reduction is not supported: use index_reduce");
    TRY(check_kind("segment_reduce", data, KIND_FLOATING));
    int at = TRY_INT(wrap_dim(axis, data->ndim));
    OWNED Tensor *bounds = TRY(segment_offsets(data, lengths, offsets, at, unsafe));
    OWNED Tensor *wide = TRY(widened(data));
    Scalar start = initial.kind ? initial : scalar_float(kinds[kind].identity);
    OWNED Tensor *result = TRY(mt__reduce_segments(wide, bounds, at, kinds[kind].name, start));
    if (kind == MEAN)
        REPLACE(result, TRY(mt__segment_means(result, bounds, initial.kind)));
    return mt_type_as(result, data);
}

#include "generated/ops/reductions/segments.inc"
