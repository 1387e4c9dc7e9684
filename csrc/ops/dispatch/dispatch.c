// The path of every operator call.
#include "generated/ops/dispatch/dispatch.h"

#include "autograd/history.h"
#include "tensor/observer.h"

static inline PyObject *run_body(const Operator *op, const Value *args, Into into,
                                 ThreadState *state) {
    SCOPED_SET(state->inside_primitive, true);
    SCOPED_SET(state->primitive, op->name);
    return call_body(op, args, into, state);
}

// A body may hand back one of its arguments, which must not get the history of a result.
static bool make_unique(Tensor **result) {
    if (LIKELY(Py_REFCNT(*result) == 1))
        return true;
    SCOPED_SET(thread_state.inside_primitive, true);
    REPLACE(*result, TRY(mt_clone(*result, FORMAT_PRESERVE)));
    return true;
}

static bool record_results(const Operator *op, Node *node, Tensor **results, int count) {
    if (count != 1)
        TRY(node_set_outputs(node, count));
    for (int i = 0; i < count; i++) {
        bool constant = i < 32 && has_bit(op->derivative->constant_results, i);
        if ((PyObject *)results[i] == Py_None || constant || !is_inexact(results[i]->dtype))
            continue;
        TRY(make_unique(&results[i]));
        TRY(set_history(results[i], node, i));
    }
    return record_saved_results(node, (TensorList){results, count});
}

static inline PyObject *call_functional(const Operator *op, const Value *args, bool recorded,
                                        ThreadState *state) {
    // Inputs are saved first, so that a checkpoint's recomputation can stop before its last body.
    OWNED Node *node = recorded ? TRY(record_inputs(op, args, NULL)) : NULL;
    PyObject *result = TRY(run_body(op, args, INTO_NEW, state));
    if (!recorded && !op->view)
        return result;
    bool many = PyTuple_CheckExact(result);
    Tensor **results = (Tensor **)(many ? ((Tensors *)result)->ob_item : &result);
    int count = many ? (int)Py_SIZE(result) : 1;
    for (int i = 0; op->view && i < count; i++)
        track_view(results[i], args[op->self].tensor, many ? VIEW_ONE_OF_MANY : VIEW_ORDINARY);
    if (recorded && !record_results(op, node, results, count))
        Py_CLEAR(result);
    return result;
}

static bool overwritten_backward(Node *node, Tensor **grads, const bool *wanted, Tensor **results) {
    if (grads[0] && wanted[0])
        results[0] = TRY(mt_zeros(node->outputs[0].sizes, grads[0]->dtype, grads[0]->device));
    return true;
}

// The node for a write whose values do not depend on the old ones, such as fill_ or uniform_.
static Node *record_overwrite(Tensor *target) {
    static NodeClass overwritten = {.name = "FillBackward", .backward = overwritten_backward};
    OWNED Node *node = TRY(node_new(&overwritten, 1, 1, 0));
    TRY(gradient_edge(target, &node->edges[0]));
    return RETAIN(node);
}

static PyObject *call_recorded_write(const Operator *op, const Value *args, Into into,
                                     Tensor *target, ThreadState *state) {
    TRY(check_in_place(target, true));
    OWNED Node *node =
        TRY(op->derivative ? record_inputs(op, args, target) : record_overwrite(target));
    OWNED PyObject *result = TRY(run_body(op, args, into, state));
    bump_version(target);
    TRY(rebase_history(target, node, 0));
    if (op->derivative)
        TRY(record_saved_results(node, TENSORS(target)));
    return RETAIN(result);
}

static PyObject *call_writing(const Operator *op, const Value *args, Into into, bool recorded,
                              ThreadState *state) {
    uint32_t written = into.form == FORM_IN_PLACE ? 1u << op->self : op->written;
    bool grad_mode = !state->grad_disabled;
    if (into.form == FORM_OUT) {
        if (recorded || (grad_mode && needs_grad(into.tensor)))
            TRY(refuse_out_with_grad(op));
        TRY(check_in_place(into.tensor, false));
    } else if (recorded || (grad_mode && any_needs_grad(op, args, written))) {
        if (op->self < 0 || written != 1u << op->self || (written & op->lists))
            return fail(PyExc_RuntimeError,
                        "%s: cannot write to tensors that require grad while grad mode is on",
                        op->name);
        if (is_inexact(args[op->self].tensor->dtype))
            return call_recorded_write(op, args, into, args[op->self].tensor, state);
    }
    FOR_EACH_TENSOR (t, op, args, written) {
        TRY(check_in_place(t, false));
    }
    PyObject *result = TRY(run_body(op, args, into, state));
    FOR_EACH_TENSOR (t, op, args, written) {
        bump_version(t);
    }
    if (into.form == FORM_OUT)
        bump_version(into.tensor);
    return result;
}

static Tensor *resolve_bits(Tensor *tensor, const void *context UNUSED) {
    return tensor->conj || tensor->neg ? mt_clone(tensor, FORMAT_PRESERVE) : RETAIN(tensor);
}

// Runs the operator on plain copies, and copies back what it wrote.
static COLD PyObject *call_resolved(const Operator *op, const Value *args, Into into) {
    if (into.tensor && (into.tensor->conj || into.tensor->neg))
        return compute_then_write(op, args, into);
    MAPPED_ARGS(plain);
    TRY(map_args(&plain, op, args, op->tensors, resolve_bits, NULL));
    OWNED PyObject *result = TRY(call_operator(op, plain.args, into));
    FOR_EACH_BIT (i, op->written) {
        TensorList targets = tensors_of(op, args, i), copies = tensors_of(op, plain.args, i);
        for (int64_t k = 0; k < targets.count; k++) {
            if (targets.items[k] == copies.items[k])
                continue;
            Tensor *target = TRY(mt_copy_(targets.items[k], copies.items[k], false));
            if (result == (PyObject *)copies.items[k])
                REPLACE(result, (PyObject *)target);
            else
                Py_DECREF(target);
        }
    }
    return RETAIN(result);
}

// The device whose autocast policy applies to this call, if any.
static DeviceType autocast_device(const Operator *op, const Value *args) {
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        DeviceType type = t->device.type;
        if (type <= DEVICE_CUDA && op->autocast[type] && autocast_enabled(type))
            return type;
    }
    return DEVICE_NONE;
}

INLINE PyObject *dispatch(const Operator *op, const Value *args, Into into, ThreadState *state) {
    if (into.form != FORM_NEW && !op->takes_into)
        return compute_then_write(op, args, into);
    if (UNLIKELY(state->autocast_enabled) && !state->inside_primitive && into.form == FORM_NEW) {
        DeviceType device = autocast_device(op, args);
        if (device)
            return call_with_autocast(op, args, device);
    }
    if (op->composite)
        return call_body(op, args, into, state);

    bool pending_bits = into.tensor && (into.tensor->conj || into.tensor->neg);
    FOR_EACH_TENSOR (t, op, args, op->tensors) {
        pending_bits |= t->conj | t->neg;
    }
    if (UNLIKELY(pending_bits) && !op->keeps_bits)
        return call_resolved(op, args, into);
    if (state->inside_primitive)
        return call_body(op, args, into, state);
    if (UNLIKELY(state->tangent_levels))
        return call_with_tangents(op, args, into);

    bool recorded =
        op->derivative && !state->grad_disabled && any_needs_grad(op, args, op->derivative->inputs);
    if (into.form == FORM_NEW && !op->written)
        return call_functional(op, args, recorded, state);
    return call_writing(op, args, into, recorded, state);
}

// The observer gets an entry for each parameter: its tensor, each of its list's, or None.
static COLD bool announce(const Operator *op, const Value *args, Into into) {
    OWNED PyObject *name =
        TRY(PyUnicode_FromFormat("aten::%s%s", op->name, into.form == FORM_IN_PLACE ? "_" : ""));
    OWNED PyObject *inputs = TRY(PyList_New(0));
    for (int i = 0; i < op->n_params; i++) {
        TensorList list = has_bit(op->tensors, i) ? tensors_of(op, args, i) : TENSORS(NULL);
        for (int64_t k = 0; k < list.count; k++)
            TRY_INT(PyList_Append(inputs, list.items[k] ? (PyObject *)list.items[k] : Py_None));
    }
    OWNED PyObject *tuple = TRY(PyList_AsTuple(inputs));
    return observe_begin(name, tuple);
}

static COLD PyObject *call_observed(const Operator *op, const Value *args, Into into) {
    TRY(announce(op, args, into));
    OWNED PyObject *result = dispatch(op, args, into, &thread_state);
    return observe_end(into.tensor ? NULL : result) ? RETAIN(result) : NULL;
}

PyObject *call_operator(const Operator *op, const Value *args, Into into) {
    ThreadState *state = &thread_state;
    return UNLIKELY(state->observed) ? call_observed(op, args, into)
                                     : dispatch(op, args, into, state);
}
