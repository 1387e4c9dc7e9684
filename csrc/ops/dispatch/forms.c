// The in-place and out= forms that every operator gets from its functional one.
#include "generated/ops/dispatch/forms.h"

#include "autograd/history.h"

bool refuse_out_with_grad(const Operator *op) {
    return fail(PyExc_RuntimeError,
                "%s(): functions with out=... arguments don't support automatic differentiation, "
                "but one of the arguments requires grad.",
                op->name);
}

bool prepare_target(const char *name, Into into, IntList sizes, const int64_t *strides, DType dtype,
                    Device device) {
    Tensor *target = into.tensor;
    if (!can_cast(dtype, target->dtype))
        return fail(PyExc_RuntimeError,
                    "%s: result type %s can't be cast to the desired output type %s", name,
                    dtype_info[dtype].legacy_name, dtype_info[target->dtype].legacy_name);
    if (!same_device(device, target->device) && !(sizes.count == 0 && device.type == DEVICE_CPU))
        return fail(PyExc_RuntimeError,
                    "%s: Expected all tensors to be on the same device, but found at least two "
                    "devices, %s and %s!",
                    name, device_text(device).text, device_text(target->device).text);
    if (ints_equal(sizes, shape_of(target)))
        return true;
    if (into.form == FORM_IN_PLACE)
        return fail(PyExc_RuntimeError,
                    "%s: output with shape %s doesn't match the broadcast shape %s", name,
                    SHAPE_TEXT(target), INTS_TEXT(sizes));
    if (target->requires_grad || target->grad_fn)
        return fail(PyExc_RuntimeError,
                    "%s: cannot resize variables that require grad (from %s to %s)", name,
                    SHAPE_TEXT(target), INTS_TEXT(sizes));
    if (target->numel)
        TRY(warn(PyExc_UserWarning,
                 "%s: An output with one or more elements was resized since it had shape %s, which "
                 "does not match the required output "
                 "shape %s. Pass an empty tensor, or one of the right shape.",
                 name, SHAPE_TEXT(target), INTS_TEXT(sizes)));
    return tensor_resize(target, sizes, strides);
}

static bool write_result(const Operator *op, Into into, Tensor *result) {
    if (result == into.tensor)
        return true;
    TRY(prepare_target(op->name, into, shape_of(result), is_dense(result) ? result->strides : NULL,
                       result->dtype, result->device));
    OWNED Tensor *written = mt_copy_(into.tensor, result, false);
    return written;
}

static PyObject *write_out(const Operator *op, const Value *args, Tensor *out) {
    OWNED PyObject *result = TRY(call_operator(op, args, INTO_NEW));
    bool many = PyTuple_Check(result);
    TensorList results =
        many ? tensors_list((Tensors *)result) : (TensorList){(Tensor **)&result, 1};
    TensorList targets = PyTuple_Check(out) ? tensors_list((Tensors *)out) : (TensorList){&out, 1};
    if (many != PyTuple_Check(out) || results.count != targets.count)
        return fail(PyExc_TypeError, "%s(): argument 'out' must be %s of %ld tensor(s)", op->name,
                    many ? "a tuple" : "a Tensor, not a tuple,", results.count);
    for (int64_t i = 0; i < results.count; i++)
        if (is_recording() && (needs_grad(results.items[i]) || needs_grad(targets.items[i])))
            TRY(refuse_out_with_grad(op));
    for (int64_t i = 0; i < results.count; i++)
        TRY(write_result(op, (Into){FORM_OUT, targets.items[i]}, results.items[i]));
    return Py_NewRef(out);
}

// The in-place form of a view operator, such as t_(), changes the geometry and leaves the data.
static PyObject *become_view(const Operator *op, const Value *args, Tensor *self) {
    TRY(check_in_place(self, is_recording() && needs_grad(self)));
    // Even under no_grad, a tensor that has a history needs one that fits its new shape.
    SCOPED_SET(thread_state.grad_disabled, thread_state.grad_disabled && !self->grad_fn);
    OWNED Tensor *view = (Tensor *)TRY(call_operator(op, args, INTO_NEW));
    if (view == self)
        return Py_NewRef(self);
    TRY(tensor_set_data(self, view));
    bump_version(self);
    if (view->grad_fn)
        TRY(set_history(self, view->grad_fn, view->output_index));
    return Py_NewRef(self);
}

static Tensor *clone_if_same(Tensor *tensor, const void *target) {
    return tensor == target ? mt_clone(tensor, FORMAT_PRESERVE) : RETAIN(tensor);
}

static PyObject *write_in_place(const Operator *op, const Value *args, Into into) {
    MAPPED_ARGS(spared);
    if (is_recording() &&
        any_needs_grad(op, args, op->tensors)) { // the derivative may need the old value
        TRY(check_in_place(into.tensor, true));
        TRY(map_args(&spared, op, args, op->tensors, clone_if_same, into.tensor));
        args = spared.args;
    }
    OWNED Tensor *result = (Tensor *)TRY(call_operator(op, args, INTO_NEW));
    TRY(write_result(op, into, result));
    return Py_NewRef(into.tensor);
}

PyObject *compute_then_write(const Operator *op, const Value *args, Into into) {
    SCOPED_SET(thread_state.autocast_enabled, 0); // the target decides the dtype
    if (into.form == FORM_OUT)
        return write_out(op, args, into.tensor);
    return op->view ? become_view(op, args, into.tensor) : write_in_place(op, args, into);
}
