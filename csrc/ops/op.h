// What operator bodies share: argument checks with PyTorch's errors. `name` is the operator's.
#pragma once

#include <math.h>

#include "autograd/tangents.h"
#include "ops/dispatch/operator.h"

#define KEEP_DIM true
#define DROP_DIM false

// Runs an operator for its effect: DISCARD(mt_zero_(grad));
#define DISCARD(call) Py_DECREF(TRY(call))

COLD int refuse_dim(int64_t dim, int64_t ndim);

// The dimension counted from the front, or -1. A 0-d tensor answers to 0 and -1.
static inline int wrap_dim(int64_t dim, int64_t ndim) {
    int64_t count = max_int(ndim, 1);
    if (UNLIKELY(dim < -count || dim >= count))
        return refuse_dim(dim, count);
    return (int)(dim < 0 ? dim + count : dim);
}

// The size or stride at a wrapped dimension, which is 1 for a 0-d tensor.
static inline int64_t size_at(const Tensor *t, int64_t dim) { return t->ndim ? t->sizes[dim] : 1; }
static inline int64_t stride_at(const Tensor *t, int64_t dim) {
    return t->ndim ? t->strides[dim] : 1;
}

// Refuses repeats. A list that is empty or absent gives an empty mask.
bool wrap_dims(const char *name, IntList dims, int64_t ndim, DimMask *mask);
static inline DimMask all_dims(int64_t ndim) {
    return ndim == MAX_DIMS ? ~(DimMask)0 : ((DimMask)1 << ndim) - 1;
}

// Call before putting `ndim` sizes in a Shape or an array of MAX_DIMS.
bool check_rank(const char *name, int64_t ndim);

COLD bool refuse_dtype(const char *name, DType dtype);

// `kinds` is a set such as KIND_FLOATING | KIND_COMPLEX. Storage-only dtypes are refused.
static inline bool check_kind(const char *name, const Tensor *t, int kinds) {
    return LIKELY((dtype_kind(t->dtype) & kinds) && !dtype_info[t->dtype].storage_only) ||
           refuse_dtype(name, t->dtype);
}

#define KINDS_INEXACT (KIND_FLOATING | KIND_COMPLEX)
#define KINDS_REAL (KIND_BOOL | KIND_INTEGER | KIND_FLOATING)
#define KINDS_ALL (KINDS_REAL | KIND_COMPLEX)

bool check_same_dtype(const char *name, const char *a_name, const Tensor *a, const char *b_name,
                      const Tensor *b);
bool check_scalar_fits(const char *name, Scalar value, DType dtype);

// The position of `value` among `options` ("none|mean|sum"), or -1 with an exception of `type`.
int choose(const char *name, const char *parameter, const char *value, const char *options,
           PyObject *type);

DType promote_operands(const char *name, TensorList tensors);

// PyTorch's promotion: tensors with dimensions count most, then 0-d tensors, then Python numbers.
// DTYPE_NONE means failure.
static inline DType common_dtype(const char *name, TensorList tensors) {
    const Tensor *first = tensors.items[0];
    bool settled = !first->wrapped;
    for (int64_t i = 1; i < tensors.count; i++) {
        const Tensor *t = tensors.items[i];
        settled &= t->wrapped ? dtype_kind(t->dtype) <= dtype_kind(first->dtype)
                              : t->dtype == first->dtype;
    }
    return LIKELY(settled) ? first->dtype : promote_operands(name, tensors);
}

// A 0-d CPU tensor goes with any device. The launcher refuses other mixtures.
static inline Device common_device(TensorList tensors) {
    for (int64_t i = 0; i < tensors.count; i++)
        if (tensors.items[i]->device.type != DEVICE_CPU)
            return tensors.items[i]->device;
    return CPU_DEVICE;
}

bool broadcast_into(const char *name, Shape *shape, IntList other);

static inline bool broadcast_shape(const char *name, TensorList tensors, Shape *shape) {
    shape_assign(shape, shape_of(tensors.items[0]));
    for (int64_t i = 1; i < tensors.count; i++) {
        IntList other = shape_of(tensors.items[i]);
        if (other.count && !ints_equal(other, shape_list(shape)))
            TRY(broadcast_into(name, shape, other));
    }
    return true;
}

// Whether a derivative of either mode must follow this operand.
static inline bool is_differentiated(const Tensor *tensor) {
    return (is_recording() && needs_grad(tensor)) || has_any_tangent(tensor);
}

// Reads a tensor of one element, on any device.
bool read_scalar(Tensor *tensor, Scalar *value);
PyObject *scalar_to_python(Scalar value);
