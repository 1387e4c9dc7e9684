// The base of compile's stand-ins for arrays. Before 3.12, a class in Python cannot be a buffer.
#include "bindings/binding.h"

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    view->obj = NULL;
    OWNED PyObject *real = PyObject_CallMethod(self, "materialize", NULL);
    return real ? PyObject_GetBuffer(real, view, flags) : -1;
}

/* stub
 * class _BufferProxy: ...
 */

static PyTypeObject BufferProxyType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch._C._BufferProxy",
    .tp_doc = "Its buffer is that of `self.materialize()`.",
    .tp_basicsize = sizeof(PyObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = get_buffer},
};

MODULE_SETUP(buffer_proxy) { return add_type(module, &BufferProxyType); }
