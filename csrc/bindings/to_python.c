// A tensor's values as Python numbers.
#include "generated/bindings/to_python.h"

/* def item(Tensor self) -> int | float | bool
 *   The value of a tensor with one element.
 */
static PyObject *item(Tensor *self) {
    Scalar value;
    TRY(read_scalar(self, &value));
    return scalar_to_python(value);
}

static PyObject *nested_list(const Tensor *tensor, const char *data, int dim) {
    if (dim == tensor->ndim)
        return scalar_to_python(scalar_load(data, tensor->dtype));
    OWNED PyObject *list = TRY(PyList_New(tensor->sizes[dim]));
    int64_t step = tensor->numel ? tensor->strides[dim] * dtype_size(tensor->dtype) : 0;
    for (int64_t i = 0; i < tensor->sizes[dim]; i++)
        PyList_SET_ITEM(list, i, TRY(nested_list(tensor, data + i * step, dim + 1)));
    return Py_NewRef(list);
}

/* def tolist(Tensor self) -> list[Any] | Any
 *   The values as nested lists.
 */
static PyObject *tolist(Tensor *self) {
    SCOPED_SET(thread_state.grad_disabled, true);
    OWNED Tensor *plain =
        TRY(mt_to(self, CPU_DEVICE, DTYPE_NONE, false, self->conj || self->neg, FORMAT_PRESERVE));
    // Making lists can run finalizers, so the walk uses a pinned alias that they cannot change.
    OWNED Tensor *alias = TRY(tensor_alias(plain));
    const char *data = TRY(tensor_data(alias));
    alias->storage->pins++;
    PyObject *list = nested_list(alias, data, 0);
    alias->storage->pins--;
    return list;
}

#include "generated/bindings/to_python.inc"
