// What the operators that read or write through indices share. An operator declares an ACCESS,
// aims it at a table with one of the access_* functions, and calls read_at or write_at.
#pragma once

#include "core/params/lookup.h"
#include "ops/op.h"

typedef struct {
    const char *name;
    PyObject *error; // the exception for an index that is out of range
    Tensor *index;   // owned, and int64
    Lookup lookup;
} Access;

static inline void access_free(Access *access) { Py_XDECREF(access->index); }

#define ACCESS(variable, operator_name, error_type)                                                \
    __attribute__((cleanup(access_free))) Access variable;                                         \
    variable.name = operator_name;                                                                 \
    variable.error = error_type;                                                                   \
    variable.lookup.disposable = false;                                                            \
    variable.index = NULL

static inline bool is_mask(const Tensor *t) {
    return t->dtype == DTYPE_BOOL || t->dtype == DTYPE_UINT8;
}

// int32 or int64.
bool check_index_dtype(const char *name, const Tensor *index, PyObject *error);

// Each index picks one element, from the line along `dim` through its own position.
bool access_elements(Access *access, const Tensor *table, Tensor *index, int dim);

// Each index picks a slice: the dimensions of `index` take the place of `dim`.
bool access_slices(Access *access, const Tensor *table, Tensor *index, int dim);

// NumPy's rules. An item is a tensor of integers, a mask, or NULL for a dimension left whole.
bool access_indexed(Access *access, const Tensor *table, TensorList indices);

// A new tensor with the lookup's shape. With NULL for `strides` it is contiguous.
Tensor *read_at(const Access *access, Tensor *table, const int64_t *strides);

// `values` has the table's dtype and broadcasts to the lookup's shape. A failure writes nothing.
bool write_at(const Access *access, Tensor *table, Tensor *values, Combine combine);

// The tensor that an operator with an in-place form writes to, and then what it returns. A new
// one has `format`: programs view() the results that PyTorch makes contiguous.
Tensor *begin_write(Tensor *self, MemoryFormat format, Into into);
Tensor *end_write(const char *name, Tensor *written, Into into);

// A 0-d tensor for write_at.
Tensor *number_for(const char *name, Scalar value, const Tensor *table);

// How many elements of a mask are true, or -1.
int64_t count_true(const char *name, Tensor *mask);
