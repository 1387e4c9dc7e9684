#include "ops/op.h"

#include "tensor/transfer.h"

int refuse_dim(int64_t dim, int64_t ndim) {
    set_error(PyExc_IndexError,
              "Dimension out of range (expected to be in range of [%ld, %ld], but got %ld)", -ndim,
              ndim - 1, dim);
    return -1;
}

bool wrap_dims(const char *name, IntList dims, int64_t ndim, DimMask *mask) {
    *mask = 0;
    for (int64_t i = 0; i < dims.count; i++) {
        int dim = TRY_INT(wrap_dim(dims.items[i], ndim));
        if (has_bit(*mask, dim))
            return fail(PyExc_RuntimeError,
                        "%s: dim %d appears multiple times in the list of dims %s", name, dim,
                        INTS_TEXT(dims));
        *mask |= (DimMask)1 << dim;
    }
    return true;
}

bool check_rank(const char *name, int64_t ndim) {
    return ndim <= MAX_DIMS ||
           fail(PyExc_RuntimeError, "%s: a tensor can have at most %d dimensions, but got %ld",
                name, MAX_DIMS, ndim);
}

bool refuse_dtype(const char *name, DType dtype) {
    return fail(PyExc_NotImplementedError, "\"%s\" not implemented for '%s'", name,
                dtype_info[dtype].legacy_name);
}

bool check_same_dtype(const char *name, const char *a_name, const Tensor *a, const char *b_name,
                      const Tensor *b) {
    return a->dtype == b->dtype ||
           fail(PyExc_RuntimeError, "%s: %s and %s must have the same dtype, but got %s and %s",
                name, a_name, b_name, dtype_name(a->dtype), dtype_name(b->dtype));
}

bool check_scalar_fits(const char *name, Scalar value, DType dtype) {
    return scalar_fits(value, dtype) ||
           fail(PyExc_RuntimeError, "%s: value cannot be converted to type %s without overflow: %s",
                name, dtype_name(dtype), scalar_text(value).text);
}

int choose(const char *name, const char *parameter, const char *value, const char *options,
           PyObject *type) {
    size_t length = strlen(value);
    const char *option = options;
    for (int position = 0; *option; position++) {
        size_t span = strcspn(option, "|");
        if (span == length && memcmp(option, value, length) == 0)
            return position;
        option += span + (option[span] == '|');
    }
    set_error(type, "%s: %s is not a valid value for %s (expected %s)", name, value, parameter,
              options);
    return -1;
}

DType promote_operands(const char *name, TensorList tensors) {
    DType ranks[3] = {DTYPE_NONE}; // with dimensions, 0-d, Python numbers
    for (int64_t i = 0; i < tensors.count; i++) {
        const Tensor *t = tensors.items[i];
        DType dtype = t->wrapped ? default_dtype_of(dtype_kind(t->dtype)) : t->dtype;
        DType *rank = &ranks[t->wrapped ? 2 : t->ndim == 0], before = *rank;
        if (!(*rank = before ? promote_dtypes(before, dtype) : dtype)) {
            set_error(PyExc_RuntimeError, "%s: Promotion is not supported for %s and %s", name,
                      dtype_name(before), dtype_name(dtype));
            return DTYPE_NONE;
        }
    }
    DType common = promote_minor(ranks[0], promote_minor(ranks[1], ranks[2]));
    if (!common)
        set_error(PyExc_RuntimeError, "%s: Promotion of a float8 type to complex is not supported",
                  name);
    return common;
}

bool broadcast_into(const char *name, Shape *shape, IntList other) {
    TRY(check_rank(name, other.count));
    int ndim = shape->ndim;
    int64_t before[MAX_DIMS];
    copy_ints(before, shape->sizes, ndim);
    int back = broadcast_with(shape, other);
    if (back < 0)
        return true;
    int dim = shape->ndim - 1 - back;
    return fail(PyExc_RuntimeError,
                "The size of tensor a (%ld) must match the size of tensor b (%ld) at non-singleton "
                "dimension %d: %s got shapes %s and %s",
                shape->sizes[dim], other.items[other.count - 1 - back], dim, name,
                INTS_TEXT(((IntList){before, ndim})), INTS_TEXT(other));
}

bool read_scalar(Tensor *tensor, Scalar *value) {
    if (tensor->numel != 1)
        return fail(PyExc_RuntimeError, "a Tensor with %ld elements cannot be converted to Scalar",
                    tensor->numel);
    if (is_meta(tensor))
        return fail(PyExc_RuntimeError, "Tensor.item() cannot be called on meta tensors");
    TRY(load_first_element(tensor, value));
    if (tensor->conj)
        *value = scalar_conj(*value);
    if (tensor->neg)
        *value = scalar_neg(*value);
    return true;
}

PyObject *scalar_to_python(Scalar value) {
    switch (value.kind) {
    case KIND_FLOATING: return PyFloat_FromDouble(value.real);
    case KIND_COMPLEX: return PyComplex_FromDoubles(value.real, value.imag);
    case KIND_BOOL: return PyBool_FromLong(value.integer);
    default:
        return value.above_int64 ? PyLong_FromUnsignedLongLong(value.integer)
                                 : PyLong_FromLongLong(value.integer);
    }
}
