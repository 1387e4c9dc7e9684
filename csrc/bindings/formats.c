// The memory_format, layout and qscheme classes: named constants.
#include "bindings/parser.h"

/* stub
 * class memory_format: ...
 * class layout: ...
 * class qscheme: ...
 * contiguous_format: memory_format
 * preserve_format: memory_format
 * channels_last: memory_format
 * channels_last_3d: memory_format
 * strided: layout
 * sparse_coo: layout
 * per_tensor_affine: qscheme
 * per_channel_affine: qscheme
 * per_tensor_symmetric: qscheme
 * per_channel_symmetric: qscheme
 * per_channel_affine_float_qparams: qscheme
 */

typedef struct {
    PyObject_HEAD
    const char *name;
} Constant;

static PyObject *repr(PyObject *self) {
    return PyUnicode_FromFormat("torch.%s", ((Constant *)self)->name);
}
static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    return PyUnicode_FromString(((Constant *)self)->name);
}
static PyObject *get_module(PyObject *self UNUSED, void *unused UNUSED) {
    return PyUnicode_FromString("mytorch");
}

static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};
static PyGetSetDef properties[] = {{.name = "__module__", .get = get_module}, {0}};

#define CONSTANT_CLASS(name, doc)                                                                  \
    {PyVarObject_HEAD_INIT(NULL, 0).tp_name = (name),                                              \
     .tp_basicsize = sizeof(Constant),                                                             \
     .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,                           \
     .tp_doc = (doc),                                                                              \
     .tp_repr = repr,                                                                              \
     .tp_methods = methods,                                                                        \
     .tp_getset = properties}

static PyTypeObject FormatType =
    CONSTANT_CLASS("mytorch.memory_format", "An order of dimensions in memory.");
static PyTypeObject LayoutType =
    CONSTANT_CLASS("mytorch.layout", "How elements are stored. Every tensor here is `strided`.");
static PyTypeObject SchemeType =
    CONSTANT_CLASS("mytorch.qscheme", "How a quantized tensor maps its codes to values.");

static Constant formats[FORMAT_COUNT] = {
    [FORMAT_CONTIGUOUS] = {.name = "contiguous_format"},
    [FORMAT_PRESERVE] = {.name = "preserve_format"},
    [FORMAT_CHANNELS_LAST] = {.name = "channels_last"},
    [FORMAT_CHANNELS_LAST_3D] = {.name = "channels_last_3d"},
};
static Constant layouts[] = {{.name = "strided"}, {.name = "sparse_coo"}};
static Constant schemes[] = {{.name = "per_tensor_affine"},
                             {.name = "per_channel_affine"},
                             {.name = "per_tensor_symmetric"},
                             {.name = "per_channel_symmetric"},
                             {.name = "per_channel_affine_float_qparams"}};

PyObject *format_object(MemoryFormat format) {
    return Py_NewRef(format ? (PyObject *)&formats[format] : Py_None);
}
PyObject *strided_layout(void) { return (PyObject *)&layouts[0]; }

Match match_format(PyObject *object, MemoryFormat *format) {
    if (Py_TYPE(object) != &FormatType)
        return MATCH_NO;
    *format = (MemoryFormat)((Constant *)object - formats);
    return MATCH_YES;
}

bool check_layout(const char *name, PyObject *layout) {
    if (Py_TYPE(layout) != &LayoutType)
        return fail(PyExc_TypeError, "%s(): argument 'layout' must be torch.layout, not %s", name,
                    class_name(layout));
    return layout == strided_layout() ||
           fail(PyExc_NotImplementedError, "%s(): mytorch has no sparse tensors", name);
}

static bool add_constants(PyObject *module, PyTypeObject *type, Constant *constants, int count) {
    TRY(add_type(module, type));
    for (Constant *constant = constants; constant < constants + count; constant++)
        TRY_INT(PyModule_AddObjectRef(module, constant->name,
                                      PyObject_Init((PyObject *)constant, type)));
    return true;
}

MODULE_SETUP(formats) {
    return add_constants(module, &FormatType, formats + 1, FORMAT_COUNT - 1) &&
           add_constants(module, &LayoutType, layouts, COUNT_OF(layouts)) &&
           add_constants(module, &SchemeType, schemes, COUNT_OF(schemes));
}
