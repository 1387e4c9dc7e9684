// A tensor's attributes that belong to autograd.
#include "generated/bindings/grad_attributes.h"

#include "autograd/history.h"
#include "autograd/tangents.h"
#include "bindings/parser.h"

bool set_requires_grad(Tensor *self, bool wanted) {
    if (wanted && !is_inexact(self->dtype))
        return fail(PyExc_RuntimeError,
                    "only Tensors of floating point and complex dtype can require gradients, but "
                    "the dtype is %s",
                    dtype_name(self->dtype));
    if (wanted && self->inference && !thread_state.inference)
        return fail(
            PyExc_RuntimeError,
            "Setting requires_grad=True on inference tensor outside InferenceMode is not allowed.");
    TRY(refresh_view(self));
    if (self->grad_fn && !wanted)
        return fail(PyExc_RuntimeError, "you can only change requires_grad flags of leaf "
                                        "variables. Use detach() to get a tensor "
                                        "that is outside the graph.");
    self->requires_grad = wanted && !self->grad_fn;
    return true;
}

static bool assign_requires_grad(Tensor *self, PyObject *value) {
    if (!value || !PyBool_Check(value))
        return fail(PyExc_RuntimeError, "requires_grad must be a bool, not %s",
                    value ? class_name(value) : "deleted");
    return set_requires_grad(self, value == Py_True);
}

/* property requires_grad -> bool
 *   Whether operations on this tensor are recorded for a backward pass.
 *   set: assign_requires_grad
 */
static PyObject *get_requires_grad(Tensor *self) { return PyBool_FromLong(needs_grad(self)); }

/* def requires_grad_(Tensor self, bool requires_grad=True) -> Tensor
 *   Sets `requires_grad`, and returns this tensor. Only a leaf can turn it off.
 */
static Tensor *requires_grad_(Tensor *self, bool requires_grad) {
    return set_requires_grad(self, requires_grad) ? RETAIN(self) : NULL;
}

static bool check_grad(Tensor *self, PyObject *value) {
    if (!is_tensor(value))
        return fail(PyExc_TypeError,
                    "assigned grad expected to be a Tensor or None but got grad of type %s",
                    class_name(value));
    Tensor *grad = (Tensor *)value;
    if (grad == self)
        return fail(PyExc_RuntimeError, "can't assign Variable as its own grad");
    if (grad->dtype != grad_dtype_of(self))
        return fail(
            PyExc_RuntimeError,
            "attempting to assign a gradient with dtype '%s' to a tensor with grad_dtype '%s'",
            dtype_name(grad->dtype), dtype_name(grad_dtype_of(self)));
    if (!same_device(grad->device, self->device))
        return fail(PyExc_RuntimeError,
                    "attempting to assign a gradient with device type '%s' to a tensor with device "
                    "type '%s'",
                    device_text(grad->device).text, device_text(self->device).text);
    if (!same_shape(grad, self))
        return fail(PyExc_RuntimeError,
                    "attempting to assign a gradient of size '%s' to a tensor of size '%s'",
                    SHAPE_TEXT(grad), SHAPE_TEXT(self));
    return true;
}

static bool set_grad(Tensor *self, PyObject *value) {
    Tensor *grad = value == Py_None ? NULL : (Tensor *)value, *stale = self->grad;
    if (grad)
        TRY(check_grad(self, value));
    self->grad = hold(grad);
    let_go(&stale);
    return true;
}

/* property grad -> Tensor | None
 *   The sum of the gradients that backward passes have found for this tensor.
 *   set: set_grad
 */
static PyObject *get_grad(Tensor *self) {
    if (UNLIKELY(!self->grad && self->grad_fn && !self->retains_grad))
        TRY(warn(PyExc_UserWarning,
                 "The .grad attribute of a Tensor that is not a leaf Tensor is being accessed. "
                 "backward() fills it only for leaves, or after retain_grad(); this tensor comes "
                 "from %s.",
                 node_name(self->grad_fn)));
    return Py_NewRef(self->grad ? (PyObject *)self->grad : Py_None);
}

static bool check_has_grad_dtype(Tensor *self) {
    TRY(refresh_view(self));
    return !self->grad_fn ||
           fail(PyExc_RuntimeError,
                "grad_dtype can only be accessed on leaf tensors, but this one comes from %s",
                node_name(self->grad_fn));
}

static bool set_grad_dtype(Tensor *self, PyObject *value) {
    DType dtype;
    TRY(check_has_grad_dtype(self));
    if (value == Py_None)
        return fail(PyExc_NotImplementedError,
                    "grad_dtype = None, which admits any dtype, is not implemented: name a dtype");
    if (!value || !TRY_INT(match_dtype(value, &dtype)) || !is_inexact(dtype))
        return fail(PyExc_RuntimeError,
                    "grad_dtype must be a floating point or complex dtype, not this %s",
                    value ? class_name(value) : "deletion");
    if (self->grad && self->grad->dtype != dtype)
        return fail(PyExc_RuntimeError,
                    "Cannot set grad_dtype to %s because there is already a gradient with dtype %s",
                    dtype_name(dtype), dtype_name(self->grad->dtype));
    self->grad_dtype = dtype;
    return true;
}

/* property grad_dtype -> dtype
 *   The dtype in which a leaf's gradient is accumulated. By default it is the leaf's own.
 *   set: set_grad_dtype
 */
static PyObject *get_grad_dtype(Tensor *self) {
    return check_has_grad_dtype(self) ? dtype_object(grad_dtype_of(self)) : NULL;
}

/* property grad_fn -> Node | None
 *   The node of the operator that made this tensor, or None for a leaf.
 */
static PyObject *get_grad_fn(Tensor *self) {
    TRY(refresh_view(self));
    return Py_NewRef(self->grad_fn ? (PyObject *)self->grad_fn : Py_None);
}

/* property is_leaf -> bool
 *   Whether it has no `grad_fn`. By default, backward fills the `grad` of leaves alone.
 */
static PyObject *get_is_leaf(Tensor *self) {
    TRY(refresh_view(self));
    return PyBool_FromLong(!self->grad_fn);
}

/* property output_nr -> int
 *   Which output of its grad_fn this tensor is.
 */
static PyObject *get_output_nr(Tensor *self) {
    TRY(refresh_view(self));
    return PyLong_FromLong(self->output_index);
}

/* def detach_(Tensor self) -> Tensor
 *   Cuts this tensor off from the graph that made it.
 *   forms: function method
 */
static Tensor *detach_(Tensor *self) {
    if (self->base)
        return fail(PyExc_RuntimeError, "Can't detach views in-place. Use detach() instead.");
    return clear_history(self) && leave_all_tangents(self) ? RETAIN(self) : NULL;
}

/* property _version -> int
 */
static PyObject *get_version(Tensor *self) { return PyLong_FromLongLong(version_of(self)); }

/* def _increment_version(Tensor tensor) -> None
 *   module: _C
 */
static bool increment_version(Tensor *tensor) {
    bump_version(tensor);
    tensor->storage->writes++;
    return true;
}

/* def _gradient_edge(Tensor tensor) -> tuple[Node, int]
 *   The node that gets the tensor's gradient, and the index of its output.
 *   module: _C
 */
static PyObject *get_gradient_edge(Tensor *tensor) {
    Edge edge;
    TRY(gradient_edge(tensor, &edge));
    if (!edge.node)
        return fail(PyExc_RuntimeError, "It is not possible to get the gradient edge for a Tensor "
                                        "that does not require gradients");
    return Py_BuildValue("Ni", edge.node, edge.index);
}

/* def _is_view(Tensor self) -> bool
 */
static PyObject *is_view(Tensor *self) { return PyBool_FromLong(self->base != NULL); }

/* property _base -> Tensor | None
 */
static PyObject *get_base(Tensor *self) {
    return Py_NewRef(self->base ? (PyObject *)self->base : Py_None);
}

static bool set_data(Tensor *self, PyObject *value) {
    if (!value || !is_tensor(value))
        return fail(value ? PyExc_TypeError : PyExc_RuntimeError,
                    "Variable data has to be a tensor, but got %s",
                    value ? class_name(value) : "del");
    Tensor *data = (Tensor *)value;
    if (needs_grad(self) && !is_inexact(data->dtype))
        return fail(PyExc_RuntimeError,
                    "data set to a tensor that requires gradients must be floating point or "
                    "complex dtype, not %s",
                    dtype_name(data->dtype));
    return tensor_set_data(self, data);
}

/* property data -> Tensor
 *   The same memory, with no history and a version count of its own.
 *   set: set_data
 */
static Tensor *get_data(Tensor *self) {
    Tensor *data = TRY(tensor_on_storage(self->storage, self->dtype, 0, INTS(0), NULL));
    if (!tensor_set_data(data, self) || !leave_all_tangents(data))
        Py_CLEAR(data);
    return data;
}

#include "generated/bindings/grad_attributes.inc"
