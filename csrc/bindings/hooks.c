// Hooks on tensors, and what hooks may ask of the backward pass that calls them.
#include "generated/bindings/hooks.h"

#include "bindings/hooks.h"

#include "autograd/engine.h"
#include "autograd/history.h"
#include "autograd/hooks.h"
#include "bindings/parser.h"
#include "tensor/attribute.h"

PyObject *add_hook(PyObject *table, PyObject *hook) {
    OWNED PyObject *kept = Py_NewRef(table);
    if (!PyCallable_Check(hook))
        return fail(PyExc_TypeError, "a hook must be callable, but got %s", class_name(hook));
    OWNED PyObject *module = TRY(PyImport_ImportModule("mytorch.utils.hooks"));
    OWNED PyObject *cls = TRY(attribute_of(module, "RemovableHandle"));
    OWNED PyObject *handle = TRY(PyObject_CallOneArg(cls, kept));
    OWNED PyObject *id = TRY(attribute_of(handle, "id"));
    TRY_INT(PyObject_SetItem(kept, id, hook));
    return Py_NewRef(handle);
}

static bool check_hookable(const Tensor *self) {
    return needs_grad(self) ||
           fail(PyExc_RuntimeError,
                "cannot register a hook on a tensor that doesn't require gradient");
}

/* def register_hook(Tensor self, object hook) -> RemovableHandle
 *   Calls `hook(grad)` when this tensor's gradient is known. It may return a replacement.
 */
static PyObject *register_hook(Tensor *self, PyObject *hook) {
    TRY(check_hookable(self));
    return add_hook(TRY(hooks_of_tensor(self)), hook);
}

/* def register_post_accumulate_grad_hook(Tensor self, object hook) -> RemovableHandle
 *   Calls `hook(self)` each time that a backward pass has updated this leaf's .grad.
 */
static PyObject *register_post_accumulate_grad_hook(Tensor *self, PyObject *hook) {
    TRY(check_hookable(self));
    TRY(refresh_view(self));
    if (self->grad_fn)
        return fail(PyExc_RuntimeError,
                    "post accumulate grad hooks cannot be registered on non-leaf tensors");
    if (!self->accumulate_hooks)
        self->accumulate_hooks = TRY(PyODict_New());
    return add_hook(self->accumulate_hooks, hook);
}

static bool set_leaf_hooks(Tensor *self, PyObject *value) {
    if (!value || (value != Py_None && !PyODict_Check(value)))
        return fail(PyExc_TypeError, "_backward_hooks must be an OrderedDict or None");
    if (self->grad_fn)
        return fail(PyExc_RuntimeError, "_backward_hooks can be assigned only on a leaf");
    REPLACE(self->grad_hooks, value == Py_None ? NULL : Py_NewRef(value));
    return true;
}

/* property _backward_hooks -> Any
 *   set: set_leaf_hooks
 */
static PyObject *get_hooks(Tensor *self) {
    if (self->grad_fn && self->grad_fn->extras)
        return Py_XNewRef(hooks_of_tensor(self));
    return Py_NewRef(self->grad_hooks ? self->grad_hooks : Py_None);
}

/* property _post_accumulate_grad_hooks -> Any
 */
static PyObject *get_accumulate_hooks(Tensor *self) {
    return Py_NewRef(self->accumulate_hooks ? self->accumulate_hooks : Py_None);
}

/* def retain_grad(Tensor self) -> None
 *   Makes backward passes fill this tensor's .grad although it is not a leaf.
 */
static bool tensor_retain_grad(Tensor *self) {
    if (!needs_grad(self))
        return fail(PyExc_RuntimeError, "can't retain_grad on Tensor that has requires_grad=False");
    return retain_grad(self);
}

/* property retains_grad -> bool
 *   Whether `retain_grad` makes backward fill the `grad` of this non-leaf.
 */
static PyObject *get_retains_grad(Tensor *self) { return PyBool_FromLong(self->retains_grad); }

/* def _set_saved_tensors_hooks(object pair) -> None
 *   Takes this thread's (pack, unpack), or None.
 *   module: _C
 */
static bool set_saved_tensors_hooks(PyObject *pair) {
    if (pair != Py_None && (!PyTuple_Check(pair) || Py_SIZE(pair) != 2))
        return fail(PyExc_TypeError, "expected a pair of hooks or None, but got %s",
                    class_name(pair));
    set_saved_tensor_hooks(pair == Py_None ? NULL : pair);
    return true;
}

/* def _set_anomaly_observer(object observer) -> None
 *   module: _C
 */
static bool set_anomaly_observer(PyObject *observer) {
    REPLACE(anomaly_observer, observer == Py_None ? NULL : Py_NewRef(observer));
    return true;
}

/* def _current_graph_task_id() -> int
 *   A number for the backward pass that this thread is running, or -1.
 *   module: _C
 */
static PyObject *current_graph_task_id(void) { return PyLong_FromLongLong(current_pass_id()); }

/* def _current_autograd_node() -> Any
 *   module: _C
 */
static PyObject *current_autograd_node(void) {
    return Py_NewRef(current_node() ? (PyObject *)current_node() : Py_None);
}

/* def _will_engine_execute_node(object node) -> bool
 *   Whether the running backward pass computes a gradient for an output of the node.
 *   module: _C
 */
static PyObject *will_engine_execute_node(PyObject *node) {
    if (!PyObject_TypeCheck(node, &NodeType))
        return fail(PyExc_RuntimeError, "expected a grad_fn, but got %s", class_name(node));
    if (current_pass_id() < 0)
        return fail(PyExc_RuntimeError,
                    "_will_engine_execute_node should only be called during the backward pass");
    return PyBool_FromLong(current_pass_reaches((Node *)node));
}

/* def _release_saved(object node) -> None
 *   Frees what the node saved, as a pass without `retain_graph` does.
 *   module: _C
 */
static bool release_saved(PyObject *node) {
    if (!PyObject_TypeCheck(node, &NodeType))
        return fail(PyExc_RuntimeError, "expected a grad_fn, but got %s", class_name(node));
    node_release_saved((Node *)node);
    return true;
}

/* def _is_checkpoint_valid() -> bool
 *   Whether the running backward pass fills every leaf's .grad, as a nested one would.
 *   module: _C
 */
static PyObject *is_checkpoint_valid(void) { return PyBool_FromLong(!current_pass_is_partial()); }

/* def _is_backward_nested() -> bool
 *   Whether the running backward pass is inside another, as that of a reentrant checkpoint is.
 *   module: _C
 */
static PyObject *is_backward_nested(void) { return PyBool_FromLong(current_pass_is_nested()); }

/* def _queue_callback(object callback, bool outermost=False) -> None
 *   Calls it when the running backward pass, or the outermost one around it, has finished.
 *   module: _C
 */
static bool queue_callback(PyObject *callback, bool outermost) {
    return call_after_pass(callback, outermost);
}

#include "generated/bindings/hooks.inc"
