// Views between complex and real numbers, and the lazy conjugate and negation.
#include "generated/ops/shape/complex_views.h"

/* op _conj(Tensor self) -> Tensor
 *   forms:  none
 *   view:   self
 *   d self: conj(grad)
 */
static Tensor *conj_view(Tensor *self) {
    Tensor *view = TRY(tensor_alias(self));
    view->conj = !self->conj;
    return view;
}

/* op _neg_view(Tensor self) -> Tensor
 *   forms:  none
 *   view:   self
 *   d self: -grad
 */
static Tensor *neg_view(Tensor *self) {
    Tensor *view = TRY(tensor_alias(self));
    view->neg = !self->neg;
    return view;
}

/* op conj(Tensor self) -> Tensor
 *   The complex conjugate, as a view. A real tensor is returned as it is.
 */
static Tensor *conjugate(Tensor *self) {
    return is_complex(self->dtype) ? mt__conj(self) : RETAIN(self);
}

/* op resolve_conj(Tensor self) -> Tensor
 *   A tensor whose memory holds the values of a conjugate view.
 */
static Tensor *resolve_conj(Tensor *self) {
    return self->conj ? mt_clone(self, FORMAT_PRESERVE) : RETAIN(self);
}

/* op resolve_neg(Tensor self) -> Tensor
 *   A tensor whose memory holds the values of a negated view.
 */
static Tensor *resolve_neg(Tensor *self) {
    return self->neg ? mt_clone(self, FORMAT_PRESERVE) : RETAIN(self);
}

static Tensor *retyped_view(Tensor *self, DType dtype, int64_t offset, IntList sizes,
                            const int64_t *strides) {
    OWNED Tensor *view = TRY(tensor_alias(self));
    view->dtype = dtype;
    return tensor_set_geometry(view, offset, sizes, strides) ? RETAIN(view) : NULL;
}

/* op view_as_real(Tensor self) -> Tensor
 *   A real view with a last dimension for the real and imaginary parts.
 *   forms:  function
 *   view:   self
 *   d self: view_as_complex(clone(grad, memory_format=FORMAT_CONTIGUOUS))
 */
static Tensor *view_as_real(Tensor *self) {
    if (!is_complex(self->dtype))
        return fail(PyExc_RuntimeError,
                    "view_as_real is only supported for complex tensors, but got %s",
                    dtype_name(self->dtype));
    if (self->conj)
        return fail(PyExc_RuntimeError, "view_as_real doesn't work on unresolved conjugated "
                                        "tensors; call resolve_conj() first");
    int64_t sizes[MAX_DIMS + 1], strides[MAX_DIMS + 1];
    for (int d = 0; d <= self->ndim; d++) {
        sizes[d] = d < self->ndim ? self->sizes[d] : 2;
        strides[d] = d < self->ndim ? 2 * self->strides[d] : 1;
    }
    return retyped_view(self, real_dtype(self->dtype), 2 * self->offset,
                        (IntList){sizes, self->ndim + 1}, strides);
}

/* op view_as_complex(Tensor self) -> Tensor
 *   A complex view of a real tensor whose last dimension holds the two parts.
 *   forms:  function
 *   view:   self
 *   autocast: cpu=float32
 *   d self: view_as_real(resolve_conj(grad))
 */
static Tensor *view_as_complex(Tensor *self) {
    DType dtype = complex_dtype(self->dtype);
    if (real_dtype(dtype) != self->dtype)
        return fail(
            PyExc_RuntimeError,
            "view_as_complex is only supported for half, float and double tensors, but got %s",
            dtype_name(self->dtype));
    int ndim = self->ndim - 1;
    if (ndim < 0 || self->sizes[ndim] != 2)
        return fail(
            PyExc_RuntimeError,
            "view_as_complex: Tensor must have a last dimension of size 2, but the shape is %s",
            SHAPE_TEXT(self));
    int64_t strides[MAX_DIMS];
    bool paired = self->strides[ndim] == 1 && self->offset % 2 == 0;
    for (int d = 0; d < ndim; d++) {
        paired &= self->strides[d] % 2 == 0 || self->sizes[d] == 1;
        strides[d] = self->strides[d] / 2;
    }
    if (!paired)
        return fail(PyExc_RuntimeError,
                    "view_as_complex: Tensor must have a last dimension with stride 1, and other "
                    "strides and an offset "
                    "divisible by 2, but has strides %s and offset %ld",
                    INTS_TEXT(strides_of(self)), self->offset);
    return retyped_view(self, dtype, self->offset / 2, (IntList){self->sizes, ndim}, strides);
}

static Tensor *part_of(Tensor *self, int part) {
    OWNED Tensor *stored = TRY(self->conj ? mt__conj(self) : RETAIN(self));
    OWNED Tensor *pairs = TRY(mt_view_as_real(stored));
    OWNED Tensor *values = TRY(mt_select(pairs, -1, part));
    return self->conj && part == 1 ? mt__neg_view(values) : RETAIN(values);
}

/* op real(Tensor self) -> Tensor
 *   A view of the real parts.
 *   forms: function property
 */
static Tensor *real_part(Tensor *self) {
    return is_complex(self->dtype) ? part_of(self, 0) : RETAIN(self);
}

/* op imag(Tensor self) -> Tensor
 *   A view of the imaginary parts.
 *   forms: function property
 */
static Tensor *imaginary_part(Tensor *self) {
    if (!is_complex(self->dtype))
        return fail(PyExc_RuntimeError,
                    "imag is not implemented for tensors with non-complex dtypes, such as %s",
                    dtype_name(self->dtype));
    return part_of(self, 1);
}

#include "generated/ops/shape/complex_views.inc"
