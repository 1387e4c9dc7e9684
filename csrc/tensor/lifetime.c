// Birth and death of tensor objects.
#include "tensor/tensor.h"

#ifdef __SANITIZE_ADDRESS__
enum { SPARE_LIMIT = 0 };
#else
enum { SPARE_LIMIT = 256 };
#endif

_Thread_local ThreadState thread_state;
PyTypeObject *tensor_class;

// Dead objects of the plain class. Reusing one skips the allocator and the collector's accounting.
static Tensor *spare[SPARE_LIMIT + 1];
static int spare_count;

Tensor *tensor_allocate(PyTypeObject *type) {
    if (UNLIKELY(!type))
        return fail(PyExc_RuntimeError, "mytorch._C cannot be used before mytorch is imported");
    if (type != tensor_class || !spare_count)
        return (Tensor *)type->tp_alloc(type, 0);
    Tensor *self = spare[--spare_count];
    // A loop of wide stores: at this size memset's `rep stos` takes several times as long.
    for (size_t at = sizeof(PyObject); at < offsetof(Tensor, inline_dims); at += 16) {
        memset((char *)self + at, 0, 16);
        __asm__("");
    }
    PyObject_Init((PyObject *)self, type);
    PyObject_GC_Track(self);
    return self;
}

int tensor_traverse(PyObject *object, visitproc visit, void *arg) {
    Tensor *self = (Tensor *)object;
    Py_VISIT(self->dict);
    Py_VISIT(self->grad_fn);
    Py_VISIT(self->grad);
    Py_VISIT(self->base);
    Py_VISIT(self->grad_hooks);
    Py_VISIT(self->accumulate_hooks);
    return 0;
}

int tensor_clear(PyObject *object) {
    Tensor *self = (Tensor *)object;
    Py_CLEAR(self->dict);
    Py_CLEAR(self->grad_hooks);
    Py_CLEAR(self->accumulate_hooks);
    let_go(&self->grad);
    let_go(&self->base);
    Node *grad_fn = self->grad_fn;
    self->grad_fn = NULL;
    if (grad_fn)
        release_link(grad_fn);
    return 0;
}

// mytorch.Tensor uses this directly, in place of the slower generic function for Python classes.
void tensor_dealloc(PyObject *object) {
    Tensor *self = (Tensor *)object;
    PyTypeObject *type = Py_TYPE(object);
    bool plain = type == tensor_class;
    if (UNLIKELY(plain && type->tp_finalize) && PyObject_CallFinalizerFromDealloc(object) < 0)
        return;
    PyObject_GC_UnTrack(object);
    if (self->weaklist)
        PyObject_ClearWeakRefs(object);
    tensor_clear(object);
    storage_release(self->storage);
    if (self->version && --self->version->references == 0)
        PyMem_Free(self->version);
    if (self->sizes != self->inline_dims)
        PyMem_Free(self->sizes);
    if (plain && !type->tp_finalize && spare_count < SPARE_LIMIT)
        spare[spare_count++] = self;
    else
        type->tp_free(object);
    Py_DECREF(type);
}

bool share_version(Tensor *to, Tensor *from) {
    if (!from->version) {
        if (!(from->version = PyMem_Malloc(sizeof(Version))))
            return PyErr_NoMemory();
        *from->version = (Version){1, from->own_version};
    }
    from->version->references++;
    if (to->version && --to->version->references == 0)
        PyMem_Free(to->version);
    to->version = from->version;
    return true;
}
