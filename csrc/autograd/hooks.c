#include "autograd/hooks.h"

#include "autograd/history.h"
#include "tensor/attribute.h"

PyObject *anomaly_observer;

// Borrowed. NULL, without an exception, if the node has no such entry.
static PyObject *find_by_output(const Node *node, NodeExtra kind, int index) {
    if (!node->extras || !node->extras[kind])
        return NULL;
    OWNED PyObject *key = TRY(PyLong_FromLong(index));
    return PyDict_GetItemWithError(node->extras[kind], key);
}

static bool store_by_output(Node *node, NodeExtra kind, int index, PyObject *value) {
    OWNED PyObject *key = TRY(PyLong_FromLong(index));
    return PyObject_SetItem(TRY(node_extra(node, kind)), key, value) == 0;
}

PyObject *hooks_of_tensor(Tensor *tensor) {
    TRY(refresh_view(tensor));
    OWNED Node *node = RETAIN(tensor->grad_fn);
    if (!node)
        return tensor->grad_hooks ? tensor->grad_hooks : (tensor->grad_hooks = PyODict_New());
    PyObject *found = find_by_output(node, EXTRA_TENSOR_HOOKS, tensor->output_index);
    if (found || PyErr_Occurred())
        return found;
    OWNED PyObject *table = TRY(PyODict_New());
    TRY(store_by_output(node, EXTRA_TENSOR_HOOKS, tensor->output_index, table));
    return table;
}

// A copy, since a hook may add or remove hooks.
static PyObject *listed(PyObject *table) { return table ? PyMapping_Values(table) : PyList_New(0); }

static COLD bool refuse_answer(PyObject *type, PyObject *hook, const char *fault,
                               const char *detail) {
    OWNED PyObject *name = attribute_of(hook, "__name__");
    PyErr_Clear();
    PyErr_Format(type, "hook '%S' %s: %s", name ? name : hook, fault, detail);
    return false;
}

// None keeps the gradient as it is.
static bool accept_answer(Tensor **grad, PyObject *answer, PyObject *hook) {
    if (answer == Py_None || answer == (PyObject *)*grad)
        return true;
    if (!is_tensor(answer))
        return refuse_answer(PyExc_TypeError, hook, "must return a Tensor or None, but returned",
                             Py_TYPE(answer)->tp_name);
    Tensor *given = (Tensor *)answer, *old = *grad;
    if (!old)
        return refuse_answer(PyExc_RuntimeError, hook,
                             "can't replace a None gradient with a non-None value",
                             SHAPE_TEXT(given));
    if (!describes(&(OutputInfo){shape_of(old), old->dtype, old->device}, given)) {
        Text detail;
        snprintf(detail.text, sizeof detail.text,
                 "it was %s %.50s on %.16s, and is %s %.50s on %.16s", dtype_name(old->dtype),
                 SHAPE_TEXT(old), device_text(old->device).text, dtype_name(given->dtype),
                 SHAPE_TEXT(given), device_text(given->device).text);
        return refuse_answer(PyExc_RuntimeError, hook,
                             same_shape(old, given) ? "has changed the type of value"
                                                    : "has changed the size of value",
                             detail.text);
    }
    REPLACE(*grad, RETAIN(given));
    return true;
}

static bool run_hooks_on(Tensor **grad, PyObject *table) {
    OWNED PyObject *hooks = TRY(listed(table));
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(hooks); i++) {
        PyObject *hook = PyList_GET_ITEM(hooks, i);
        OWNED PyObject *answer =
            TRY(PyObject_CallOneArg(hook, *grad ? (PyObject *)*grad : Py_None));
        TRY(accept_answer(grad, answer, hook));
    }
    return true;
}

static bool give_to_retainer(PyObject *reference, Tensor *grad) {
    OWNED PyObject *tensor = TRY(PyObject_CallNoArgs(reference));
    OWNED Tensor *shared = RETAIN(grad);
    return tensor == Py_None || accumulate_grad((Tensor *)tensor, &shared);
}

bool run_tensor_hooks(Node *node, Tensor **grads) {
    if (node->variable && node->variable->grad_hooks)
        TRY(run_hooks_on(&grads[0], node->variable->grad_hooks));
    for (int i = 0; node->extras && i < node->n_outputs; i++) {
        PyObject *table = find_by_output(node, EXTRA_TENSOR_HOOKS, i);
        if (table)
            TRY(run_hooks_on(&grads[i], table));
        PyObject *retainer = find_by_output(node, EXTRA_RETAINERS, i);
        if (retainer && retainer != Py_None && grads[i])
            TRY(give_to_retainer(retainer, grads[i]));
        TRY(!PyErr_Occurred());
    }
    return true;
}

static bool accept_answers(Tensor **grads, int count, PyObject *answer, PyObject *hook) {
    if (!PyTuple_Check(answer))
        return refuse_answer(PyExc_TypeError, hook, "must return a tuple or None, but returned",
                             Py_TYPE(answer)->tp_name);
    if (Py_SIZE(answer) != count) {
        Text detail;
        snprintf(detail.text, sizeof detail.text, "got %zd, but expected %d", Py_SIZE(answer),
                 count);
        return refuse_answer(PyExc_RuntimeError, hook, "has returned an incorrect number of values",
                             detail.text);
    }
    for (int i = 0; i < count; i++) {
        if (PyTuple_GET_ITEM(answer, i) == Py_None)
            Py_CLEAR(grads[i]);
        TRY(accept_answer(&grads[i], PyTuple_GET_ITEM(answer, i), hook));
    }
    return true;
}

bool run_node_hooks(Node *node, NodeExtra kind, Tensor **grads, int count, Tensors *received) {
    OWNED PyObject *hooks = TRY(listed(node->extras ? node->extras[kind] : NULL));
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(hooks); i++) {
        PyObject *hook = PyList_GET_ITEM(hooks, i);
        OWNED Tensors *shown = TRY(tensors_from((TensorList){grads, count}));
        OWNED PyObject *answer = TRY(PyObject_CallFunctionObjArgs(hook, shown, received, NULL));
        if (answer != Py_None)
            TRY(accept_answers(grads, count, answer, hook));
    }
    return true;
}

bool run_accumulate_hooks(Tensor *leaf) {
    OWNED PyObject *hooks = TRY(listed(leaf->accumulate_hooks));
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(hooks); i++) {
        OWNED PyObject *answer =
            TRY(PyObject_CallOneArg(PyList_GET_ITEM(hooks, i), (PyObject *)leaf));
        if (answer != Py_None)
            return fail(PyExc_RuntimeError,
                        "Tensor post accumulate grad hooks should return None, not %s.",
                        Py_TYPE(answer)->tp_name);
    }
    return true;
}

bool move_retainer(Tensor *tensor, Node *node, int index) {
    if (tensor->grad_fn)
        TRY(store_by_output(tensor->grad_fn, EXTRA_RETAINERS, tensor->output_index, Py_None));
    if (!node)
        return true;
    OWNED PyObject *reference = TRY(PyWeakref_NewRef((PyObject *)tensor, NULL));
    return store_by_output(node, EXTRA_RETAINERS, index, reference);
}

bool retain_grad(Tensor *tensor) {
    TRY(refresh_view(tensor));
    if (!tensor->grad_fn || tensor->retains_grad)
        return true;
    TRY(move_retainer(tensor, tensor->grad_fn, tensor->output_index));
    tensor->retains_grad = true;
    return true;
}

bool tell_observer(const char *method, Node *node, Tensors *results) {
    OWNED PyObject *observer = Py_NewRef(anomaly_observer);
    SCOPED_SET(thread_state.overrides, OVERRIDES_DISABLED);
    OWNED PyObject *listener = TRY(attribute_of(observer, method));
    OWNED PyObject *answer = PyObject_CallFunctionObjArgs(listener, node, results, NULL);
    return answer;
}

void tell_observer_of_failure(Node *node) {
    if (!anomaly_observer)
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (!tell_observer("failed", node, NULL))
        PyErr_WriteUnraisable((PyObject *)node);
    PyErr_Restore(type, value, traceback);
}
