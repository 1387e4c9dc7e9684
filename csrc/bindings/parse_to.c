// The arguments of Tensor.to, for Module.to and for libraries that override it.
#include "generated/bindings/parse_to.h"

#include "bindings/objects.h"

/* def _parse_to(Device? device=None, DType? dtype=None, bool non_blocking=False, *,
 *               MemoryFormat? memory_format=None) -> Any
 *   The tuple (device, dtype, non_blocking, memory_format), with None for what was not given.
 *   module: nn
 */
static PyObject *parse_to(Device device, DType dtype, bool non_blocking, MemoryFormat format) {
    OWNED PyObject *where = TRY(device.type ? device_object(device) : Py_NewRef(Py_None));
    OWNED PyObject *kind = TRY(dtype ? dtype_object(dtype) : Py_NewRef(Py_None));
    OWNED PyObject *order = TRY(format ? format_object(format) : Py_NewRef(Py_None));
    return PyTuple_Pack(4, where, kind, non_blocking ? Py_True : Py_False, order);
}

/* def _parse_to.dtype(DType dtype, bool non_blocking=False, *, MemoryFormat? memory_format=None)
 *     -> Any
 *   module: nn
 */
static PyObject *parse_to_dtype(DType dtype, bool non_blocking, MemoryFormat format) {
    return parse_to((Device){0}, dtype, non_blocking, format);
}

/* def _parse_to.other(Tensor tensor, bool non_blocking=False, *, MemoryFormat? memory_format=None)
 *     -> Any
 *   module: nn
 */
static PyObject *parse_to_other(Tensor *tensor, bool non_blocking, MemoryFormat format) {
    return parse_to(tensor->device, tensor->dtype, non_blocking, format);
}

#include "generated/bindings/parse_to.inc"
