// Looking values up among others.
#include "generated/ops/reductions/search.h"

#include "ops/op.h"

// Rounds to the common type, where comparison happens, and then widens to one that the kernel has.
static Tensor *searchable(Tensor *t, DType common) {
    OWNED Tensor *rounded = TRY(mt_to_dtype(t, common, false, false, FORMAT_NONE));
    DType wide = is_floating(common) ? arithmetic_dtype(common) : DTYPE_INT64;
    OWNED Tensor *converted = TRY(mt_to_dtype(rounded, wide, false, false, FORMAT_NONE));
    return mt_contiguous(converted, FORMAT_CONTIGUOUS);
}

static Tensor *search(const char *name, Tensor *sorted, Tensor *values, bool narrow, bool right) {
    DType common = TRY(common_dtype(name, TENSORS(sorted, values)));
    TRY(check_kind(name, sorted, KINDS_REAL) && check_kind(name, values, KINDS_REAL));
    if (narrow && sorted->sizes[sorted->ndim - 1] >= INT32_MAX)
        return fail(PyExc_RuntimeError, "%s(): int32 cannot index boundaries of shape %s", name,
                    SHAPE_TEXT(sorted));
    OWNED Tensor *rows = TRY(searchable(sorted, common));
    OWNED Tensor *sought = TRY(searchable(values, common));
    OWNED Tensor *places =
        TRY(tensor_empty(shape_of(values), DTYPE_INT64, common_device(TENSORS(sorted, values))));
    TRY(run_search_sorted(places, rows, sought, right));
    return narrow ? mt_int(places, FORMAT_NONE) : RETAIN(places);
}

/* op searchsorted(Tensor sorted_sequence, Operand self, *, bool out_int32=False, bool right=False,
 *                 str? side=None, Tensor? sorter=None) -> Tensor
 *   Where each value would go in the last dimension of a sorted tensor: before or after its equals.
 *   forms: function out
 *   d:     none
 */
static Tensor *searchsorted(Tensor *sorted, Tensor *self, bool out_int32, bool right,
                            const char *side, Tensor *sorter) {
    if (side) {
        bool after =
            TRY_INT(choose("searchsorted", "side", side, "left|right", PyExc_RuntimeError));
        if (right && !after)
            return fail(PyExc_RuntimeError, "searchsorted(): side and right can't be set to "
                                            "opposites, got side of left while right was True");
        right = after;
    }
    int leading = sorted->ndim - 1;
    if (leading != 0 &&
        (leading < 0 || self->ndim != sorted->ndim ||
         !ints_equal((IntList){sorted->sizes, leading}, (IntList){self->sizes, leading})))
        return fail(PyExc_RuntimeError,
                    "searchsorted(): boundaries tensor should be 1 dimension or the first N-1 "
                    "dimensions of boundaries tensor and input value tensor must match, but got "
                    "shapes %s and %s",
                    SHAPE_TEXT(sorted), SHAPE_TEXT(self));
    if (sorter && (sorter->dtype != DTYPE_INT64 || !same_shape(sorter, sorted)))
        return fail(PyExc_RuntimeError,
                    "searchsorted(): boundary and sorter must have the same size, and sorter must "
                    "be of long dtype, but got shapes %s and %s, and %s",
                    SHAPE_TEXT(sorted), SHAPE_TEXT(sorter), dtype_name(sorter->dtype));
    OWNED Tensor *ordered = sorter ? TRY(mt_gather(sorted, -1, sorter, false)) : RETAIN(sorted);
    return search("searchsorted", ordered, self, out_int32, right);
}

/* op bucketize(Operand self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
 *   The index of the interval between sorted boundaries that each value falls in.
 *   forms: function out
 *   d:     none
 */
static Tensor *bucketize(Tensor *self, Tensor *boundaries, bool out_int32, bool right) {
    if (boundaries->ndim != 1)
        return fail(PyExc_RuntimeError,
                    "bucketize(): boundaries tensor must be 1 dimension, but got shape %s",
                    SHAPE_TEXT(boundaries));
    return search("bucketize", boundaries, self, out_int32, right);
}

/* op _is_among(Tensor self, Tensor sorted) -> Tensor
 *   forms:      none
 *   let places: clamp_max(searchsorted(sorted, self), sorted.numel - 1)
 *   is:         zeros_like(self, dtype=DTYPE_BOOL) if sorted.numel == 0
 *               else view(gather(sorted, 0, flatten(places)), self.shape) == self
 */

/* op isin(Operand elements, Operand test_elements, *, bool assume_unique=False, bool invert=False)
 *     -> Tensor
 *   Whether each of `elements` equals one of `test_elements`.
 *   forms: function out
 *   d:     none
 */
static Tensor *isin(Tensor *elements, Tensor *tests, bool assume_unique UNUSED, bool invert) {
    TRY(check_kind("isin", elements, KIND_INTEGER | KIND_FLOATING) &&
        check_kind("isin", tests, KIND_INTEGER | KIND_FLOATING));
    if (tests->ndim == 0)
        return invert ? mt_ne(elements, tests) : mt_eq(elements, tests);
    OWNED Tensor *flat = TRY(mt_flatten(tests, 0, -1));
    OWNED Tensor *sorted = TRY(mt_msort(flat));
    OWNED Tensor *found = TRY(mt__is_among(elements, sorted));
    return invert ? mt_logical_not(found) : RETAIN(found);
}

#include "generated/ops/reductions/search.inc"
