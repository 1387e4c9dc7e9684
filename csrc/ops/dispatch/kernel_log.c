#include "ops/dispatch/kernel_log.h"

#include "cpu/isa.h"
#include "ops/op.h"

_Thread_local PyObject *kernel_log;

// Takes over `details`.
static bool add_entry(const char *kind, Tensor *out, TensorList inputs, PyObject *details) {
    OWNED PyObject *entry = TRY(
        Py_BuildValue("szONN", kind, thread_state.primitive, out, tensors_from(inputs), details));
    return PyList_Append(kernel_log, entry) == 0;
}

bool log_pointwise(const PointwiseKernel *kernel, Tensor *out, TensorList inputs, DType common,
                   const Scalar *scalars) {
    if (!kernel_log)
        return true;
    OWNED PyObject *numbers = TRY(PyTuple_New(kernel->n_scalars));
    for (int i = 0; i < kernel->n_scalars; i++)
        PyTuple_SET_ITEM(numbers, i, TRY(scalar_to_python(scalars[i])));
    PyObject *details =
        Py_BuildValue("NsziisiO", PyCapsule_New((void *)kernel, POINTWISE_CAPSULE, NULL),
                      kernel->program, kernel->fault, kernel->masks, kernel->result == RESULT_BOOL,
                      dtype_name(common), kernel->cpu_loops[ISA_BASELINE][common] != NULL, numbers);
    return add_entry("pointwise", out, inputs, details);
}

bool log_copy(Tensor *out, Tensor *in) {
    return !kernel_log || add_entry("copy", out, TENSORS(in), PyTuple_New(0));
}

bool log_reduce(Tensor *out, TensorList inputs, ReduceParams params) {
    return !kernel_log ||
           add_entry("reduce", out, inputs,
                     Py_BuildValue("iKdi", params.kind, (unsigned long long)params.dims,
                                   params.divisor, params.root));
}
