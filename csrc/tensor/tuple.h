// Several tensors as one result: a Python tuple, with None for an absent one.
#pragma once

#include "tensor/tensor.h"

typedef PyTupleObject Tensors;

static inline int64_t tensors_count(Tensors *tuple) { return Py_SIZE(tuple); }

// Borrowed, and NULL for an absent one.
static inline Tensor *tensors_at(Tensors *tuple, int64_t i) {
    return tuple->ob_item[i] == Py_None ? NULL : (Tensor *)tuple->ob_item[i];
}

// Only for a tuple in which none is absent.
static inline TensorList tensors_list(Tensors *tuple) {
    return (TensorList){(Tensor *const *)tuple->ob_item, Py_SIZE(tuple)};
}

// All absent, until tensors_put() fills them.
static inline Tensors *tensors_new(int64_t count) {
    Tensors *tuple = (Tensors *)TRY(PyTuple_New(count));
    for (int64_t i = 0; i < count; i++)
        tuple->ob_item[i] = Py_NewRef(Py_None);
    return tuple;
}

// Takes over the reference, and fails if it is NULL: TRY(tensors_put(parts, i, mt_neg(x))).
static inline bool tensors_put(Tensors *tuple, int64_t i, Tensor *item) {
    if (item)
        Py_SETREF(tuple->ob_item[i], (PyObject *)item);
    return item;
}

static inline Tensors *tensors_from(TensorList list) {
    Tensors *tuple = (Tensors *)TRY(PyTuple_New(list.count));
    for (int64_t i = 0; i < list.count; i++)
        tuple->ob_item[i] = Py_NewRef(list.items[i] ? (PyObject *)list.items[i] : Py_None);
    return tuple;
}

// `return PACK(values, indices);` Its arguments are borrowed, and may be NULL for absent.
#define PACK(...) tensors_from(TENSORS(__VA_ARGS__))
