#include "tensor/observer.h"

static _Thread_local PyObject *current;

void set_observer(PyObject *observer) {
    thread_state.observed = observer != Py_None;
    Py_XSETREF(current, thread_state.observed ? Py_NewRef(observer) : NULL);
}

static bool tell(const char *method, PyObject *first, PyObject *second) {
    OWNED PyObject *observer = RETAIN(current);
    if (!observer)
        return true;
    thread_state.observed = false;
    OWNED PyObject *answer =
        PyObject_CallMethod(observer, method, second ? "OO" : "(O)", first, second);
    thread_state.observed = current;
    return answer;
}

bool observe_begin(PyObject *subject, PyObject *inputs) { return tell("begin", subject, inputs); }

bool observe_end(PyObject *result) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool told = tell("end", result ? result : Py_None, NULL);
    if (type)
        PyErr_Restore(type, value, traceback);
    return told && !type;
}

bool observe_flops(const char *kernel, double flops) {
    OWNED PyObject *name = TRY(PyUnicode_FromString(kernel));
    OWNED PyObject *count = TRY(PyLong_FromDouble(flops));
    return tell("count", name, count);
}
