// utils.swap_tensors: two tensor objects exchange everything but their identity.
#include "generated/bindings/swap.h"

#include <structmember.h>

#include "autograd/history.h"

// Each name of the classes' __slots__, with its place in the object.
static PyObject *slots_of(PyTypeObject *type) {
    OWNED PyObject *slots = TRY(PyDict_New());
    for (; type != &TensorBaseType; type = type->tp_base) {
        for (const PyMemberDef *member = type->tp_members; member && member->name; member++) {
            OWNED PyObject *offset = TRY(PyLong_FromSsize_t(member->offset));
            TRY_INT(PyDict_SetItemString(slots, member->name, offset));
        }
    }
    return Py_NewRef(slots);
}

static bool check_same_slots(PyTypeObject *a, PyTypeObject *b) {
    OWNED PyObject *first = TRY(slots_of(a));
    OWNED PyObject *second = TRY(slots_of(b));
    return (TRY_INT(PyObject_RichCompareBool(first, second, Py_EQ)) &&
            a->tp_basicsize == b->tp_basicsize) ||
           fail(PyExc_RuntimeError,
                "Cannot swap t1 and t2 if they have different slots, as %s and %s do", a->tp_name,
                b->tp_name);
}

static bool check_unshared(const Tensor *tensor, const char *name) {
    if (tensor->weaklist)
        return fail(PyExc_RuntimeError,
                    "Cannot swap %s because it has weakref associated with it%s", name,
                    tensor->retains_grad ? ", through retain_grad()" : "");
    if (tensor->holders)
        return fail(PyExc_RuntimeError,
                    "Cannot swap %s: its use_count is %d, and must be 1. It has a view, is saved "
                    "for a backward pass, or is the .grad of a tensor.",
                    name, tensor->holders + 1);
    return true;
}

static void swap_bytes(void *a, void *b, size_t start, size_t end) {
    for (char *x = a, *y = b; start < end; start++) {
        char kept = x[start];
        x[start] = y[start];
        y[start] = kept;
    }
}

// Short shapes lie inside the object, so their pointers still lead into the partner.
static void settle(Tensor *tensor, const Tensor *partner) {
    if (tensor->sizes == partner->inline_dims) {
        tensor->strides = tensor->inline_dims + (tensor->strides - tensor->sizes);
        tensor->sizes = tensor->inline_dims;
    }
    tensor->storage->writes++; // a cached cast leads to the old accumulator
}

/* def swap_tensors(Tensor t1, Tensor t2) -> None
 *   Exchanges the contents, classes and attributes of two tensors, which keep their identities.
 *   module: utils
 */
static bool swap_tensors(Tensor *t1, Tensor *t2) {
    PyTypeObject *type = Py_TYPE(t1);
    TRY(check_same_slots(type, Py_TYPE(t2)));
    TRY(check_unshared(t1, "t1"));
    TRY(check_unshared(t2, "t2"));
    if (t1 == t2)
        return true;
    poison_accumulator(t1);
    poison_accumulator(t2);
    swap_bytes(t1, t2, sizeof(PyObject), type->tp_basicsize);
    Py_SET_TYPE(t1, Py_TYPE(t2));
    Py_SET_TYPE(t2, type);
    settle(t1, t2);
    settle(t2, t1);
    return true;
}

#include "generated/bindings/swap.inc"
