#include "tensor/errors.h"

#include <stdarg.h>

#include "tensor/deferral.h"

enum { MESSAGE_BYTES = 2048, DEEPEST_RELEASE = 24 };

PyObject *out_of_memory_error, *accelerator_error;

void set_error(PyObject *type, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    PyErr_Format(type, "%s", message); // tolerates a character cut in half
}

void set_status_error(Status status, const char *context) {
    PyObject *type = status == STATUS_INDEX_ERROR         ? PyExc_IndexError
                     : status == STATUS_VALUE_ERROR       ? PyExc_ValueError
                     : status == STATUS_NOT_IMPLEMENTED   ? PyExc_NotImplementedError
                     : status == STATUS_OUT_OF_MEMORY     ? out_of_memory_error
                     : status == STATUS_ACCELERATOR_ERROR ? accelerator_error
                                                          : PyExc_RuntimeError;
    set_error(type, "%s%s%s", context ? context : "", context ? ": " : "", status_message()->text);
}

bool warn(PyObject *category, const char *format, ...) {
    if (thread_state.rehearsing) // the operator runs at once instead, so that it warns at its line
        return refuse_rehearsal();
    char message[MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    return PyErr_WarnFormat(category, 1, "%s", message) == 0;
}

typedef struct {
    int depth;
    size_t count, capacity;
    PyObject **items;
} Backlog;

static bool postpone(Backlog *backlog, PyObject *object) {
    if (backlog->count == backlog->capacity) {
        size_t capacity = 2 * backlog->capacity + 64;
        PyObject **items = realloc(backlog->items, capacity * sizeof(PyObject *));
        if (!items)
            return false;
        backlog->items = items;
        backlog->capacity = capacity;
    }
    backlog->items[backlog->count++] = object;
    return true;
}

// Past a small depth, objects wait for the outermost call to release them.
void release_link(void *object) {
    static _Thread_local Backlog thread_backlog;
    if (!object || Py_REFCNT(object) > 1) {
        Py_XDECREF(object);
        return;
    }
    Backlog *backlog = &thread_backlog;
    if (backlog->depth >= DEEPEST_RELEASE && postpone(backlog, object))
        return;
    backlog->depth++;
    Py_DECREF(object);
    if (backlog->depth == 1 && backlog->items) {
        while (backlog->count) {
            PyObject *next = backlog->items[--backlog->count];
            Py_DECREF(next);
        }
        free(backlog->items);
        *backlog = (Backlog){.depth = 1};
    }
    backlog->depth--;
}
