// The largest and smallest values, and where they are. NaN beats every number.
#include "generated/ops/reductions/extremes.h"

#include "ops/reductions/reduction.h"

static bool plan_extreme(const char *name, Tensor *self, IntList dim, bool keepdim,
                         Reduction *reduction) {
    return plan_reduction(name, shape_of(self), dim, keepdim, reduction) &&
           check_not_empty(name, self, dim, reduction) && check_kind(name, self, KINDS_REAL);
}

static Tensor *extreme(const char *name, Tensor *self, IntList dim, bool keepdim, ReduceKind kind) {
    Reduction reduction;
    TRY(plan_extreme(name, self, dim, keepdim, &reduction));
    return reduce_to(self->dtype, self, &reduction, kind);
}

static Tensors *placed_extreme(const char *name, Tensor *self, IntList dim, bool keepdim,
                               ReduceKind kind) {
    Reduction reduction;
    TRY(plan_extreme(name, self, dim, keepdim, &reduction));
    IntList shape = shape_list(&reduction.shape);
    OWNED Tensor *values = TRY(tensor_empty(shape, self->dtype, self->device));
    OWNED Tensor *indices = TRY(tensor_empty(shape, DTYPE_INT64, self->device));
    TRY(run_reduce_with_places(values, indices, self,
                               (ReduceParams){kind, reduction.dims, 1, false}));
    return PACK(values, indices);
}

static Tensor *place_of_extreme(const char *name, Tensor *self, OptionalInt dim, bool keepdim,
                                ReduceKind kind) {
    if (self->dtype == DTYPE_BOOL)
        return fail(PyExc_RuntimeError, "%s(): does not support bool input", name);
    if (!dim.given && self->numel == 0)
        return fail(PyExc_IndexError,
                    "%s(): Expected reduction dim to be specified for input.numel() == 0, but got "
                    "only a tensor of shape %s",
                    name, SHAPE_TEXT(self));
    OWNED Tensors *both = TRY(placed_extreme(name, self, optional_dim(&dim), keepdim, kind));
    return RETAIN(tensors_at(both, 1));
}

/* op amax(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
 *   The largest value over some or all dimensions. Ties share the gradient.
 *   forms:  function method out
 *   d self: share_among(self == restore_dims(result, self.shape, dim), grad, dim)
 */
static Tensor *amax(Tensor *self, IntList dim, bool keepdim) {
    return extreme("amax", self, dim, keepdim, REDUCE_MAX);
}

/* op amin(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
 *   The smallest value over some or all dimensions. Ties share the gradient.
 *   forms:  function method out
 *   d self: share_among(self == restore_dims(result, self.shape, dim), grad, dim)
 */
static Tensor *amin(Tensor *self, IntList dim, bool keepdim) {
    return extreme("amin", self, dim, keepdim, REDUCE_MIN);
}

static Tensor *share_with_ties(Tensor *grad, Tensor *self, Tensor *extremes, OptionalInt dim) {
    OWNED Tensor *kept = TRY(restore_dims(extremes, shape_of(self), optional_dim(&dim)));
    OWNED Tensor *ties = TRY(mt_eq(self, kept));
    return share_among(ties, grad, optional_dim(&dim));
}

/* op aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
 *   The least and the greatest value, along `dim` or over all. NaN wins in both.
 *   forms:  function method out
 *   d self: share_with_ties(grad_min, self, min, dim) + share_with_ties(grad_max, self, max, dim)
 */
static Tensors *aminmax(Tensor *self, OptionalInt dim, bool keepdim) {
    Reduction reduction;
    TRY(plan_extreme("aminmax", self, optional_dim(&dim), keepdim, &reduction));
    OWNED Tensor *least =
        TRY(tensor_empty(shape_list(&reduction.shape), self->dtype, self->device));
    OWNED Tensor *most = TRY(tensor_empty_like(least));
    return run_reduce_to_range(least, most, self, reduction.dims) ? PACK(least, most) : NULL;
}

/* op max(Tensor self) -> Tensor
 *   The largest value; with `dim`, those along it and their indices; with `other`, `maximum`.
 *   forms:  function method out
 *   node:   MaxBackward1
 *   d self: share_among((self == result) | (self != self), grad, [])
 */
static Tensor *max_of_all(Tensor *self) {
    return extreme("max", self, NO_INTS, DROP_DIM, REDUCE_MAX);
}

/* op max.other(Tensor self, Tensor other) -> Tensor
 *   forms: function method out
 *   is:    maximum(self, other)
 */

/* op max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *max_along(Tensor *self, int64_t dim, bool keepdim) {
    return placed_extreme("max", self, INTS(dim), keepdim, REDUCE_MAX);
}

/* op min(Tensor self) -> Tensor
 *   The smallest value; with `dim`, those along it and their indices; with `other`, `minimum`.
 *   forms:  function method out
 *   node:   MinBackward1
 *   d self: share_among((self == result) | (self != self), grad, [])
 */
static Tensor *min_of_all(Tensor *self) {
    return extreme("min", self, NO_INTS, DROP_DIM, REDUCE_MIN);
}

/* op min.other(Tensor self, Tensor other) -> Tensor
 *   forms: function method out
 *   is:    minimum(self, other)
 */

/* op min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
 *   forms:  function method out
 *   d self: send_to_indices(grad_values, self.shape, dim, indices)
 */
static Tensors *min_along(Tensor *self, int64_t dim, bool keepdim) {
    return placed_extreme("min", self, INTS(dim), keepdim, REDUCE_MIN);
}

/* op argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
 *   The first index of the largest value, along a dimension or in the flattened tensor.
 *   forms: function method out
 *   d:     none
 */
static Tensor *argmax(Tensor *self, OptionalInt dim, bool keepdim) {
    return place_of_extreme("argmax", self, dim, keepdim, REDUCE_MAX);
}

/* op argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
 *   The first index of the smallest value, along a dimension or in the flattened tensor.
 *   forms: function method out
 *   d:     none
 */
static Tensor *argmin(Tensor *self, OptionalInt dim, bool keepdim) {
    return place_of_extreme("argmin", self, dim, keepdim, REDUCE_MIN);
}

#include "generated/ops/reductions/extremes.inc"
