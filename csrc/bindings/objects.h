// Conversions between C values and the small Python objects that stand for them.
#pragma once

#include "ops/op.h"

// Whether an object is of the wanted kind at all, and if so, whether converting it failed.
typedef enum { MATCH_ERROR = -1, MATCH_NO, MATCH_YES } Match;

static inline Match matched_if(bool succeeded) { return succeeded ? MATCH_YES : MATCH_ERROR; }

// dtype.c
PyObject *dtype_object(DType dtype);
Match match_dtype(PyObject *object, DType *dtype); // also Python's float, int, bool and complex

// device.c
PyObject *device_object(Device device);
Match match_device(PyObject *object, Device *device); // also a string or an index

// formats.c
PyObject *format_object(MemoryFormat format);
Match match_format(PyObject *object, MemoryFormat *format);
PyObject *strided_layout(void); // borrowed
bool check_layout(const char *name, PyObject *layout);

// size.c
PyObject *size_object(IntList sizes);
PyObject *ints_tuple(IntList items);

// numbers.c. These also take NumPy's scalars.
Match match_number(PyObject *object, Scalar *value);
Match match_scalar(PyObject *object, Scalar *value); // also a 0-d tensor that needs no gradient
Match match_int(PyObject *object, int64_t *value);   // also an integer tensor of one element

// numpy.c. NumPy is imported only once an array or a conversion needs it.
bool is_numpy_array(PyObject *object);
DType numpy_dtype_of(PyObject *object); // of an array or scalar; DTYPE_NONE for anything else
Tensor *tensor_from_numpy(PyObject *array, bool may_copy);

// from_python.c: nested sequences, arrays or a tensor. It shares memory where it can, unless `copy`.
Tensor *tensor_from_data(PyObject *data, DType dtype, Device device, bool copy);

// grad_attributes.c
bool set_requires_grad(Tensor *self, bool wanted);

extern PyTypeObject *generator_class;
