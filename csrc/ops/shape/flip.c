// Copies with the elements reversed, rotated or shifted.
#include "generated/ops/shape/flip.h"

/* op flip(Tensor self, int[] dims) -> Tensor
 *   A copy with the given dimensions in reverse order.
 *   d self: flip(grad, dims)
 */
static Tensor *flip(Tensor *self, IntList dims) {
    DimMask mask;
    TRY(wrap_dims("flip", dims, self->ndim, &mask));
    OWNED Tensor *result = TRY(tensor_empty_like(self));
    return run_flip(result, self, mask & all_dims(self->ndim)) ? RETAIN(result) : NULL;
}

static Tensor *flip_one(const char *name, Tensor *self, int64_t dim) {
    if (self->ndim <= dim)
        return fail(PyExc_RuntimeError, "%s: Input must be >= %ld-d, but its shape is %s", name,
                    dim + 1, SHAPE_TEXT(self));
    return mt_flip(self, INTS(dim));
}

/* op flipud(Tensor self) -> Tensor
 *   Reverses the first dimension.
 *   is: flip_one("flipud", self, 0)
 */

/* op fliplr(Tensor self) -> Tensor
 *   Reverses the second dimension.
 *   is: flip_one("fliplr", self, 1)
 */

/* op rot90(Tensor self, int k=1, int[] dims=[0,1]) -> Tensor
 *   Turns a plane by `k` quarters, from its first dimension towards its second.
 */
static Tensor *rot90(Tensor *self, int64_t k, IntList dims) {
    if (dims.count != 2)
        return fail(PyExc_RuntimeError,
                    "rot90: expected total rotation dims == 2, but got dims = %ld", dims.count);
    if (self->ndim < 2)
        return fail(PyExc_RuntimeError, "rot90: expected total dims >= 2, but got total dims = %d",
                    self->ndim);
    for (int i = 0; i < 2; i++)
        if (dims.items[i] < -self->ndim || dims.items[i] >= self->ndim)
            return fail(PyExc_RuntimeError, "rot90: Rotation dim%d out of range, dim%d = %ld", i, i,
                        dims.items[i]);
    int a = wrap_dim(dims.items[0], self->ndim), b = wrap_dim(dims.items[1], self->ndim);
    if (a == b)
        return fail(
            PyExc_RuntimeError,
            "rot90: expected rotation dims to be different, but got dim0 = %ld and dim1 = %ld",
            dims.items[0], dims.items[1]);
    int64_t quarters = k & 3;
    if (quarters % 2 == 0)
        return quarters ? mt_flip(self, dims) : mt_clone(self, FORMAT_CONTIGUOUS);
    OWNED Tensor *flipped = TRY(mt_flip(self, INTS(quarters == 1 ? b : a)));
    return mt_transpose(flipped, a, b);
}

static Tensor *roll_one(Tensor *self, int64_t shift, int64_t dim) {
    if (self->numel == 0)
        return mt_clone(self, FORMAT_PRESERVE);
    if (self->ndim == 0)
        return fail(PyExc_IndexError, "Dimension specified as %ld but tensor has no dimensions",
                    dim);
    int64_t size = self->sizes[TRY_INT(wrap_dim(dim, self->ndim))];
    int64_t moved = shift % size + (shift % size < 0 ? size : 0);
    OWNED Tensors *parts = TRY(mt_split_with_sizes(self, INTS(size - moved, moved), dim));
    return mt_cat(TENSORS(tensors_at(parts, 1), tensors_at(parts, 0)), dim);
}

/* op roll(Tensor self, int[1] shifts, int[1] dims=[]) -> Tensor
 *   Shifts the elements, and those that fall off the end come first. Without `dims` it shifts them
 *   as if they were a vector.
 */
static Tensor *roll(Tensor *self, IntList shifts, IntList dims) {
    if (shifts.count == 0)
        return fail(PyExc_RuntimeError, "roll: `shifts` required");
    if (dims.count == 0 && shifts.count == 1) {
        OWNED Tensor *flat = TRY(mt_flatten(self, 0, -1));
        OWNED Tensor *rolled = TRY(roll_one(flat, shifts.items[0], 0));
        return mt_view(rolled, shape_of(self));
    }
    if (shifts.count != dims.count)
        return fail(PyExc_RuntimeError,
                    "roll: shifts and dimensions must align. shifts: %ld, dims:%ld", shifts.count,
                    dims.count);
    OWNED Tensor *result = RETAIN(self);
    for (int64_t i = 0; i < dims.count; i++)
        REPLACE(result, TRY(roll_one(result, shifts.items[i], dims.items[i])));
    return RETAIN(result);
}

#include "generated/ops/shape/flip.inc"
