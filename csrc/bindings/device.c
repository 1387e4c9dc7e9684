// The device class.
#include "generated/bindings/device.h"

#include "bindings/parser.h"
#include "cuda/context.h"

/* stub
 * class device:
 *     type: builtins.str
 *     index: builtins.int | None
 *     def __init__(self, type: device | builtins.str | builtins.int, index: builtins.int | None = ...) -> None: ...
 *     def __enter__(self) -> device: ...
 *     def __exit__(self, *details: object) -> None: ...
 */

typedef struct {
    PyObject_HEAD
    Device device;
} DeviceObject;

static PyTypeObject DeviceClass;

static Device value_of(PyObject *self) { return ((DeviceObject *)self)->device; }

PyObject *device_object(Device device) {
    DeviceObject *object = TRY(PyObject_New(DeviceObject, &DeviceClass));
    object->device = device;
    return (PyObject *)object;
}

static bool set_index(Device *device, int64_t index) {
    if (index < 0 || index > INT8_MAX)
        return fail(PyExc_RuntimeError, "Device index must be between 0 and %d, but got %ld",
                    INT8_MAX, index);
    device->index = (int8_t)index;
    return true;
}

static bool read_device(PyObject *string, Device *device) {
    Py_ssize_t length;
    const char *text = TRY(PyUnicode_AsUTF8AndSize(string, &length));
    *device = parse_device(text);
    if (!device->type || strlen(text) != (size_t)length)
        return fail(PyExc_RuntimeError,
                    "Expected a device type such as cpu, cuda or meta at start of device string, "
                    "and perhaps "
                    "':index', but got: '%s'",
                    text);
    return true;
}

Match match_device(PyObject *object, Device *device) {
    if (Py_TYPE(object) == &DeviceClass) {
        *device = value_of(object);
        return MATCH_YES;
    }
    if (PyUnicode_Check(object))
        return matched_if(read_device(object, device));
    int64_t index;
    Match match = PyBool_Check(object) || is_tensor(object) ? MATCH_NO : match_int(object, &index);
    device->type = DEVICE_CUDA;
    return match == MATCH_YES ? matched_if(set_index(device, index)) : match;
}

static PyObject *construct(PyTypeObject *type UNUSED, PyObject *args, PyObject *keywords) {
    PyObject *first, *index = Py_None;
    const char *first_name =
        keywords && PyDict_GetItemString(keywords, "device") ? "device" : "type";
    TRY(PyArg_ParseTupleAndKeywords(args, keywords, "O|O:device",
                                    (char *[]){(char *)first_name, "index", NULL}, &first, &index));
    Device device;
    if (!TRY_INT(match_device(first, &device)))
        return fail(PyExc_TypeError, "device() takes a string, an index or a device, not %s",
                    class_name(first));
    if (index == Py_None)
        return device_object(device);
    int64_t position;
    if (!PyUnicode_Check(first) || !TRY_INT(match_int(index, &position)))
        return fail(PyExc_TypeError, "device() takes a string and an int, not %s and %s",
                    class_name(first), class_name(index));
    if (device.index >= 0)
        return fail(
            PyExc_RuntimeError,
            "type (string) must not include an index because index was passed explicitly: %s",
            device_text(device).text);
    TRY(set_index(&device, position));
    return device_object(device);
}

static PyObject *str(PyObject *self) {
    return PyUnicode_FromString(device_text(value_of(self)).text);
}

static PyObject *repr(PyObject *self) {
    Device device = value_of(self);
    return PyUnicode_FromFormat(device.index < 0 ? "device(type='%s')"
                                                 : "device(type='%s', index=%d)",
                                device_type_names[device.type], device.index);
}

static Py_hash_t hash(PyObject *self) {
    return value_of(self).type << 8 | (uint8_t)value_of(self).index;
}

static PyObject *compare(PyObject *self, PyObject *other, int comparison) {
    if (Py_TYPE(other) != &DeviceClass || (comparison != Py_EQ && comparison != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong(same_device(value_of(self), value_of(other)) == (comparison == Py_EQ));
}

static PyObject *reduce(PyObject *self, PyObject *unused UNUSED) {
    Device device = value_of(self);
    return Py_BuildValue(device.index < 0 ? "O(s)" : "O(si)", &DeviceClass,
                         device_type_names[device.type], device.index);
}

static PyObject *get_type(PyObject *self, void *unused UNUSED) {
    return PyUnicode_FromString(device_type_names[value_of(self).type]);
}

static PyObject *get_index(PyObject *self, void *unused UNUSED) {
    return value_of(self).index < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(value_of(self).index);
}

// The default devices outside this thread's open `with` blocks, or NULL.
static _Thread_local PyObject *outer_devices;

static PyObject *enter(PyObject *self, PyObject *unused UNUSED) {
    OWNED PyObject *outer = TRY(device_object(thread_state.default_device));
    if (!outer_devices)
        outer_devices = TRY(PyList_New(0));
    TRY_INT(PyList_Append(outer_devices, outer));
    thread_state.default_device = value_of(self);
    return Py_NewRef(self);
}

static PyObject *leave(PyObject *self UNUSED, PyObject *details UNUSED) {
    if (!outer_devices)
        return fail(PyExc_RuntimeError, "this thread has not entered a device context");
    OWNED PyObject *outer = TRY(PyObject_CallMethod(outer_devices, "pop", NULL));
    thread_state.default_device = value_of(outer);
    if (!PyList_GET_SIZE(outer_devices))
        Py_CLEAR(outer_devices);
    Py_RETURN_NONE;
}

static PyTypeObject DeviceClass = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "mytorch.device",
    .tp_doc = "device(type, index=None)\n\nWhere a tensor's data lives, such as 'cpu', 'meta' or "
              "'cuda:1'.",
    .tp_basicsize = sizeof(DeviceObject),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = construct,
    .tp_str = str,
    .tp_repr = repr,
    .tp_hash = hash,
    .tp_richcompare = compare,
    .tp_methods =
        (PyMethodDef[]){
            {"__reduce__", reduce, METH_NOARGS, NULL},
            {"__enter__", enter, METH_NOARGS, "Makes it this thread's default device."},
            {"__exit__", leave, METH_VARARGS, NULL},
            {0},
        },
    .tp_getset =
        (PyGetSetDef[]){
            {.name = "type", .get = get_type, .doc = "The kind, such as 'cpu' or 'cuda'."},
            {.name = "index",
             .get = get_index,
             .doc = "Which of its kind, or None for the current."},
            {0}},
};

MODULE_SETUP(device) { return add_type(module, &DeviceClass); }

/* def get_default_device() -> device
 *   Where this thread's new tensors go.
 */
static PyObject *get_default_device(void) {
    Device device = device_or_default(NO_DEVICE);
    if (device.type == DEVICE_CUDA && device.index < 0 && cuda_device_count())
        device.index = (int8_t)cuda_thread.selected;
    return device_object(device);
}

/* def set_default_device(Device? device) -> None
 *   Sets where this thread's new tensors go. None means the CPU.
 */
static bool set_default_device(Device device) {
    thread_state.default_device = device;
    return true;
}

#include "generated/bindings/device.inc"
