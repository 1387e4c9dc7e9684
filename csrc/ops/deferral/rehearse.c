#include "ops/deferral/rehearse.h"

#include "tensor/deferral.h"

PyObject *rehearse(const Operator *op, const Value *args, Into into) {
    ThreadState *state = &thread_state;
    SCOPED_SET(state->rehearsing, true);
    SCOPED_SET(state->deferring, DEFER_NOTHING);
    SCOPED_SET(state->observed, false);
    rehearsed_launches = 0;
    PyObject *result = op->body(args, into);
    if (!result) // the real call will raise it again, if it is the program's fault
        PyErr_Clear();
    return result;
}

typedef struct {
    const Operator *op;
    const Value *args;
    const MappedArgs *made;
} StandIns;

// Tensors that share a storage get stand-ins that do.
static Storage *shared_promise(const StandIns *context, const Tensor *tensor) {
    Tensor *const *made = (Tensor *const *)context->made->owner->ob_item;
    FOR_EACH_BIT (i, context->op->tensors) {
        TensorList list = tensors_of(context->op, context->args, i);
        for (int64_t k = 0; k < list.count; k++, made++)
            if (*made && list.items[k]->storage == tensor->storage)
                return storage_retain((*made)->storage);
    }
    return storage_promise(tensor->storage->nbytes, tensor->device);
}

static Tensor *stand_in(Tensor *tensor, const void *context) {
    if (tensor->wrapped)
        return RETAIN(tensor);
    Storage *storage = shared_promise(context, tensor);
    if (!storage)
        return fail_status(latest_status(), NULL);
    Tensor *made = tensor_on_storage(storage, tensor->dtype, tensor->offset, shape_of(tensor),
                                     tensor->strides);
    storage_release(storage);
    return made;
}

bool list_results(PyObject *result, Tensor **items, int64_t *count) {
    bool many = PyTuple_CheckExact(result);
    *count = many ? PyTuple_GET_SIZE(result) : 1;
    if (*count > MAX_RESULTS)
        return false;
    for (int64_t i = 0; i < *count; i++) {
        PyObject *item = many ? PyTuple_GET_ITEM(result, i) : result;
        items[i] = item == Py_None ? NULL : (Tensor *)item;
        if (items[i] && (!is_tensor(item) || items[i]->conj || items[i]->neg))
            return false;
    }
    return true;
}

static bool is_new_and_whole(const Tensor *t) {
    const Storage *storage = t->storage;
    return Py_REFCNT((PyObject *)t) == 1 && storage->references == 1 && storage->pending &&
           !is_meta(t) && !t->offset && t->reach == storage->nbytes && is_dense(t);
}

static bool kept_geometry(const Operator *op, const Value *args, const Value *stand_ins) {
    FOR_EACH_BIT (i, op->tensors) {
        TensorList real = tensors_of(op, args, i), made = tensors_of(op, stand_ins, i);
        for (int64_t k = 0; k < real.count; k++) {
            const Tensor *a = real.items[k], *b = made.items[k];
            if (a && !(a->offset == b->offset && a->dtype == b->dtype && same_shape(a, b) &&
                       ints_equal(strides_of(a), strides_of(b))))
                return false;
        }
    }
    return true;
}

bool rehearse_on_stand_ins(Rehearsal *rehearsal, const Operator *op, const Value *args, Into into) {
    MappedArgs *made = &rehearsal->stand_ins;
    if (!map_args(made, op, args, op->tensors, stand_in, &(StandIns){op, args, made})) {
        PyErr_Clear();
        return false;
    }
    Tensor *self = op->self >= 0 && has_bit(op->tensors & ~op->lists, op->self)
                       ? made->args[op->self].tensor
                       : NULL;
    into.tensor = into.tensor ? self : NULL;
    PyObject *result = rehearsal->result = TRY(rehearse(op, made->args, into));
    TRY(rehearsed_launches && kept_geometry(op, args, made->args));
    rehearsal->returns_self = result == (PyObject *)self;
    if (rehearsal->returns_self)
        return true;
    Tensor *results[MAX_RESULTS];
    int64_t count;
    TRY(list_results(result, results, &count));
    for (int64_t i = 0; i < count; i++)
        TRY(!results[i] || is_new_and_whole(results[i]));
    return true;
}

void rehearsal_free(Rehearsal *rehearsal) {
    Py_XDECREF(rehearsal->result);
    mapped_args_free(&rehearsal->stand_ins);
}
