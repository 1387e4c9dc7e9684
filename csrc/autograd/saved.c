#include "autograd/saved.h"

#include "autograd/history.h"

static _Thread_local PyObject *saved_tensor_hooks;
static int threads_with_hooks; // cheaper to test than a thread-local

void set_saved_tensor_hooks(PyObject *pair) {
    threads_with_hooks += (pair != NULL) - (saved_tensor_hooks != NULL);
    REPLACE(saved_tensor_hooks, Py_XNewRef(pair));
}

// If the hook raises, the slot reads as released.
static COLD bool pack(Saved *saved, Tensor *tensor) {
    OWNED PyObject *hooks = Py_NewRef(saved_tensor_hooks);
    Edge edge = {NULL, saved->output_index};
    saved->packed = true;
    if (saved->kind == SAVED_INPUT)
        TRY(gradient_edge(tensor, &edge));
    OWNED Node *source = edge.node;
    saved->output_index = edge.index;
    SCOPED_SET(thread_state.grad_disabled, true);
    OWNED PyObject *value =
        TRY(PyObject_CallOneArg(PyTuple_GET_ITEM(hooks, 0), (PyObject *)tensor));
    if (version_of(tensor) != saved->version)
        return fail(PyExc_RuntimeError,
                    "A saved tensor pack hook is modifying its input in place.");
    saved->parcel = TRY(
        PyTuple_Pack(3, PyTuple_GET_ITEM(hooks, 1), value, source ? (PyObject *)source : Py_None));
    return true;
}

static inline bool keep(Saved *saved, Tensor *tensor, SavedKind kind, int index) {
    *saved = (Saved){{NULL}, version_of(tensor), tensor_signature(tensor), index, kind, false};
    if (UNLIKELY(threads_with_hooks) && saved_tensor_hooks && !tensor->wrapped)
        return pack(saved, tensor);
    saved->tensor = hold(tensor);
    return true;
}

bool save_input(Saved *saved, Tensor *tensor) {
    if (!tensor)
        return true;
    if (UNLIKELY(tensor->inference))
        return fail(PyExc_RuntimeError,
                    "Inference tensors cannot be saved for backward (this one has shape %s). Use "
                    "clone() outside "
                    "inference_mode to get a normal tensor, or create it under no_grad() instead.",
                    SHAPE_TEXT(tensor));
    return keep(saved, tensor, SAVED_INPUT, 0);
}

bool save_output(Saved *saved, Tensor *tensor, int index) {
    if (!tensor)
        return true;
    saved->kind =
        SAVED_OUTPUT; // the node may be in use already, so a failure must not read as absence
    OWNED Tensor *alias = TRY(tensor_alias(tensor));
    return keep(saved, alias, SAVED_OUTPUT, index);
}

bool save_outline(Saved *saved, const Tensor *tensor) {
    if (!tensor)
        return true;
    OWNED Tensor *outline = TRY(tensor_outline(tensor));
    *saved = (Saved){.tensor = hold(outline), .kind = SAVED_OUTLINE};
    return true;
}

static COLD bool refuse_modified(const Saved *saved, const Node *owner) {
    const Tensor *tensor = saved->tensor;
    return fail(
        PyExc_RuntimeError,
        "one of the variables needed for gradient computation has been modified by an "
        "inplace operation: [%s %s], which %s saved as %s, is at version %ld; expected "
        "version %ld instead. mytorch.autograd.set_detect_anomaly(True) shows where it was saved.",
        dtype_name(tensor->dtype), SHAPE_TEXT(tensor), node_name(owner),
        saved->kind == SAVED_OUTPUT ? "its result" : "an input", version_of(tensor),
        saved->version);
}

static COLD bool refuse_replaced(const Saved *saved, const Node *owner, const Tensor *tensor) {
    return fail(PyExc_RuntimeError,
                "a tensor that %s saved for backward %s: it is now %s of shape %s on %s",
                node_name(owner),
                saved->packed ? "was changed by the unpack hook" : "has had its data replaced",
                dtype_name(tensor->dtype), SHAPE_TEXT(tensor), device_text(tensor->device).text);
}

// Also gives a new reference to the node that the input came from, if it had one.
static COLD Tensor *open_parcel(const Saved *saved, Node **source) {
    OWNED PyObject *parcel = Py_NewRef(saved->parcel); // the hook may release it
    PyObject *const *items = ((PyTupleObject *)parcel)->ob_item;
    OWNED PyObject *value = TRY(PyObject_CallOneArg(items[0], items[1]));
    if (!is_tensor(value))
        return fail(PyExc_TypeError,
                    "Output of saved tensor unpack_hook expected to be a Tensor but got result of "
                    "type %s",
                    Py_TYPE(value)->tp_name);
    *source = items[2] == Py_None ? NULL : RETAIN((Node *)items[2]);
    return tensor_alias((Tensor *)value);
}

INLINE bool restore(const Saved *saved, Node *owner, bool exposed, Tensor **result) {
    *result = NULL;
    if (saved->kind == SAVED_NOTHING)
        return true;
    if (UNLIKELY(!saved->tensor))
        return fail(PyExc_RuntimeError,
                    "Trying to backward through the graph a second time (or directly access saved "
                    "tensors after they have already been freed), at %s. Pass retain_graph=True to "
                    "the earlier backward() or grad() to keep them.",
                    node_name(owner));
    OWNED Node *source = NULL;
    OWNED Tensor *tensor = saved->packed ? TRY(open_parcel(saved, &source)) : RETAIN(saved->tensor);
    if (saved->kind != SAVED_OUTLINE) {
        if (!saved->packed && version_of(tensor) != saved->version)
            return refuse_modified(saved, owner);
        if (!exposed && tensor_signature(tensor) != saved->signature)
            return refuse_replaced(saved, owner, tensor);
    }
    if ((source || saved->kind == SAVED_OUTPUT) && (exposed || is_recording())) {
        if (saved->kind == SAVED_OUTPUT && owner->outputs[saved->output_index].dtype)
            source = RETAIN(owner);
        if (source) {
            REPLACE(tensor, TRY(tensor_alias(tensor)));
            tensor->grad_fn = RETAIN(source);
            tensor->output_index = saved->output_index;
        }
    }
    *result = RETAIN(tensor);
    return true;
}

bool saved_unpack(const Saved *saved, Node *owner, Tensor **tensor) {
    return restore(saved, owner, false, tensor);
}

bool saved_expose(const Saved *saved, Node *owner, Tensor **tensor) {
    return restore(saved, owner, true, tensor);
}

void saved_release(Saved *saved) {
    if (LIKELY(!saved->packed)) {
        let_go(&saved->tensor);
        return;
    }
    PyObject *parcel = saved->parcel;
    saved->parcel = NULL;
    release_link(parcel);
}
