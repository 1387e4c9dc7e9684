// Sorting, and picking values by their rank. NaN is the largest value, and ties keep their order.
#include "generated/ops/reductions/sort.h"

#include "ops/reductions/reduction.h"

/* op sort(Tensor self, int dim=-1, bool descending=False, *, bool? stable=None)
 *     -> (Tensor values, Tensor indices)
 *   The values in order along a dimension, and where they came from. It is always stable.
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *sort(Tensor *self, int64_t dim, bool descending, OptionalInt stable UNUSED) {
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    TRY(check_kind("sort", self, KINDS_REAL));
    MemoryFormat format = is_dense(self) ? FORMAT_PRESERVE : FORMAT_CONTIGUOUS;
    OWNED Tensor *values = TRY(tensor_empty_as(self, self->dtype, self->device, format));
    OWNED Tensor *indices = TRY(tensor_empty_as(self, DTYPE_INT64, self->device, format));
    TRY(run_sort(values, indices, self, at, descending));
    return PACK(values, indices);
}

/* op argsort(Tensor self, int dim=-1, bool descending=False, *, bool? stable=None) -> Tensor
 *   The indices that sort a dimension.
 *   forms: function method out
 *   is:    sort(self, dim, descending)[1]
 *   d:     none
 */

/* op msort(Tensor self) -> Tensor
 *   The values sorted along the first dimension.
 *   forms: function method out
 *   is:    sort(self, 0)[0]
 */

/* op topk(Tensor self, int k, int dim=-1, bool largest=True, bool sorted=True)
 *     -> (Tensor values, Tensor indices)
 *   The k largest or smallest values along a dimension, and their indices. They are always sorted.
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *topk(Tensor *self, int64_t k, int64_t dim, bool largest, bool sorted UNUSED) {
    int at = TRY_INT(wrap_dim(dim, self->ndim));
    if (k < 0 || k > size_at(self, at))
        return fail(
            PyExc_RuntimeError,
            "topk(): selected index k out of range: k is %ld, but dimension %d has size %ld", k, at,
            size_at(self, at));
    TRY(check_kind("topk", self, KIND_INTEGER | KIND_FLOATING));
    Shape shape;
    shape_assign(&shape, shape_of(self));
    shape.sizes[at] = k;
    OWNED Tensor *values = TRY(tensor_empty(shape_list(&shape), self->dtype, self->device));
    OWNED Tensor *indices = TRY(tensor_empty(shape_list(&shape), DTYPE_INT64, self->device));
    TRY(run_sort(values, indices, self, at, largest));
    return PACK(values, indices);
}

static bool check_ranked(const char *name, const Tensor *self, int64_t dim, bool keepdim,
                         Reduction *reduction) {
    TRY(plan_reduction(name, shape_of(self), INTS(dim), keepdim, reduction));
    TRY(check_not_empty(name, self, INTS(dim), reduction));
    return check_kind(name, self, KIND_INTEGER | KIND_FLOATING);
}

// The values at `places`, which are one to a line, and the places, both in the result's shape.
static Tensors *pick(Tensor *self, int64_t dim, Tensor *places, const Reduction *reduction) {
    OWNED Tensor *values = TRY(mt_gather(self, dim, places, false));
    OWNED Tensor *indices = TRY(mt_clone(places, FORMAT_CONTIGUOUS));
    TRY(tensor_set_geometry(values, 0, shape_list(&reduction->shape), NULL));
    TRY(tensor_set_geometry(indices, 0, shape_list(&reduction->shape), NULL));
    return PACK(values, indices);
}

/* op kthvalue(Tensor self, int k, int dim=-1, bool keepdim=False)
 *     -> (Tensor values, Tensor indices)
 *   The k-th smallest value along a dimension, counting from 1, and its index.
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *kthvalue(Tensor *self, int64_t k, int64_t dim, bool keepdim) {
    Reduction reduction;
    TRY(check_ranked("kthvalue", self, dim, keepdim, &reduction));
    if (k < 1 || k > reduction.count)
        return fail(PyExc_RuntimeError,
                    "kthvalue(): selected number k out of range for dimension %ld: k is %ld, but "
                    "the size is %ld",
                    dim, k, reduction.count);
    OWNED Tensors *smallest = TRY(mt_topk(self, k, dim, false, true));
    Tensor *order = tensors_at(smallest, 1);
    OWNED Tensor *places = self->ndim ? TRY(mt_narrow(order, dim, k - 1, 1)) : RETAIN(order);
    return pick(self, dim, places, &reduction);
}

/* op _median_places(Tensor self, int dim, bool skip_nan) -> Tensor
 *   NaNs sort last, so the first of them has the rank that counts the numbers.
 *   forms:       none
 *   let numbers: sum(self == self, [dim], True)
 *   let middle:  floor_divide(clamp_min(numbers - 1, 0), 2)
 *   let rank:    middle if skip_nan else where(numbers < self.shape[dim], numbers, middle)
 *   is:          gather(argsort(self, dim), dim, rank)
 */

static Tensors *median_along(const char *name, Tensor *self, int64_t dim, bool keepdim,
                             bool skip_nan) {
    Reduction reduction;
    TRY(check_ranked(name, self, dim, keepdim, &reduction));
    OWNED Tensor *places = TRY(mt__median_places(self, dim, skip_nan));
    return pick(self, dim, places, &reduction);
}

static Tensor *median_of_all(const char *name, Tensor *self, bool skip_nan) {
    if (self->numel == 0) {
        OWNED Tensor *nan =
            TRY(mt_full(EMPTY_INTS, scalar_float(NAN), DTYPE_FLOAT32, self->device));
        return mt_to_dtype(nan, self->dtype, false, false, FORMAT_NONE);
    }
    OWNED Tensor *flat = TRY(mt_flatten(self, 0, -1));
    OWNED Tensors *both = TRY(median_along(name, flat, 0, DROP_DIM, skip_nan));
    return RETAIN(tensors_at(both, 0));
}

/* op median(Tensor self) -> Tensor
 *   The middle value, or the lower of the middle two; with `dim`, those along it and their indices.
 *   forms:  function method out
 *   d self: share_among((self == result) | ((self != self) & (result != result)), grad, [])
 */
static Tensor *median(Tensor *self) { return median_of_all("median", self, false); }

/* op median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *median_dim(Tensor *self, int64_t dim, bool keepdim) {
    return median_along("median", self, dim, keepdim, false);
}

/* op nanmedian(Tensor self) -> Tensor
 *   The median of the values that are not NaN.
 *   forms:  function method out
 *   d self: share_among((self == result) | ((self != self) & (result != result)), grad, [])
 */
static Tensor *nanmedian(Tensor *self) { return median_of_all("nanmedian", self, true); }

/* op nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *nanmedian_dim(Tensor *self, int64_t dim, bool keepdim) {
    return median_along("nanmedian", self, dim, keepdim, true);
}

/* op _mode_places(Tensor lines) -> Tensor
 *   In sorted order, the distance from the start of a run is greatest at the end of the longest.
 *   forms:      none
 *   let sorted: sort(lines)
 *   let steps:  arange(lines.shape[-1], device=lines.device)
 *   let starts: cummax(steps * (sorted[0] != roll(sorted[0], [1], [-1])), -1)[0]
 *   is:         gather(sorted[1], -1, argmax(steps - starts, -1, True))
 */

/* op mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
 *   The smallest of the commonest values along a dimension, and where it last occurs.
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *mode(Tensor *self, int64_t dim, bool keepdim) {
    Reduction reduction;
    TRY(plan_reduction("mode", shape_of(self), INTS(dim), keepdim, &reduction));
    TRY(check_not_empty("mode", self, INTS(dim), &reduction));
    TRY(check_kind("mode", self, KINDS_REAL));
    OWNED Tensor *input = TRY(mt_atleast_1d(self));
    OWNED Tensor *lines = TRY(mt_transpose(input, dim, -1));
    OWNED Tensor *found = TRY(mt__mode_places(lines));
    OWNED Tensor *places = TRY(mt_transpose(found, dim, -1));
    return pick(input, dim, places, &reduction);
}

#include "generated/ops/reductions/sort.inc"
