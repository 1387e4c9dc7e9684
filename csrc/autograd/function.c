#include "autograd/function.h"

#include "autograd/history.h"
#include "autograd/operators.h"
#include "tensor/attribute.h"
#include "tensor/tuple.h"

static bool contains(PyObject *tuple, const Tensor *tensor) {
    for (Py_ssize_t i = 0; i < Py_SIZE(tuple); i++)
        if (PyTuple_GET_ITEM(tuple, i) == (const PyObject *)tensor)
            return true;
    return false;
}

static PyObject *as_tuple(PyObject *value) {
    return PyTuple_Check(value) ? Py_NewRef(value) : PyTuple_Pack(1, value);
}

static bool take_results(const FunctionContext *ctx, PyObject *answers, const bool *wanted,
                         Tensor **results) {
    const char *name = node_name(&ctx->node);
    Py_ssize_t count = Py_SIZE(answers);
    while (count > ctx->n_arguments && PyTuple_GET_ITEM(answers, count - 1) == Py_None)
        count--;
    if (count != ctx->n_arguments)
        return fail(PyExc_RuntimeError,
                    "function %s returned an incorrect number of gradients (expected %d, got %zd)",
                    name, ctx->n_arguments, Py_SIZE(answers));
    for (int i = 0, edge = 0; i < count; edge += ctx->takes_tensor[i++]) {
        PyObject *answer = PyTuple_GET_ITEM(answers, i);
        if (answer == Py_None)
            continue;
        if (!ctx->takes_tensor[i])
            return fail(PyExc_RuntimeError,
                        "function %s returned a gradient different than None at position %d, but "
                        "the corresponding forward input was not a Variable",
                        name, i + 1);
        if (!is_tensor(answer))
            return fail(PyExc_RuntimeError,
                        "function %s: expected Variable or None (got %s) at position %d", name,
                        Py_TYPE(answer)->tp_name, i + 1);
        if (wanted[edge])
            results[edge] = RETAIN((Tensor *)answer);
    }
    return true;
}

static bool function_backward(Node *node, Tensor **grads, const bool *wanted, Tensor **results) {
    const FunctionContext *ctx = (FunctionContext *)node;
    for (int i = 0; ctx->materialize_grads && i < node->n_outputs; i++) {
        const OutputInfo *output = &node->outputs[i];
        if (!grads[i] && output->dtype)
            grads[i] = TRY(grad_filled(output->sizes, output->dtype, output->device, 0));
    }
    OWNED Tensors *args = TRY(tensors_from((TensorList){grads, node->n_outputs}));
    OWNED PyObject *method = TRY(attribute_of((PyObject *)node, "apply"));
    OWNED PyObject *answer = TRY(PyObject_Call(method, (PyObject *)args, NULL));
    OWNED PyObject *answers = TRY(as_tuple(answer));
    return take_results(ctx, answers, wanted, results);
}

static FunctionContext *new_context(PyTypeObject *type, PyObject *args, bool *recorded) {
    static NodeClass function = {.name = "FunctionBackward", .backward = function_backward};
    OWNED FunctionContext *ctx = (FunctionContext *)TRY(type->tp_alloc(type, 0));
    int count = (int)Py_SIZE(args), n_tensors = 0;
    bool any = false;
    ctx->takes_tensor = TRY(node_reserve(&ctx->node, count));
    OWNED PyObject *needs = TRY(PyTuple_New(count));
    for (int i = 0; i < count; i++) {
        PyObject *arg = PyTuple_GET_ITEM(args, i);
        n_tensors += ctx->takes_tensor[i] = is_tensor(arg);
        bool needed = ctx->takes_tensor[i] && needs_grad((Tensor *)arg);
        PyTuple_SET_ITEM(needs, i, PyBool_FromLong(needed));
        any |= needed;
    }
    ctx->needs_input_grad = Py_NewRef(needs);
    ctx->n_arguments = count;
    ctx->materialize_grads = true;
    *recorded = any && is_recording();
    TRY(node_init(&ctx->node, &function, n_tensors, 0, 0));
    for (int i = 0, edge = 0; *recorded && i < count; i++)
        if (ctx->takes_tensor[i])
            TRY(gradient_edge((Tensor *)PyTuple_GET_ITEM(args, i), &ctx->node.edges[edge++]));
    return RETAIN(ctx);
}

static PyObject *run_forward(FunctionContext *ctx, PyObject *forward, PyObject *setup_context,
                             PyObject *args) {
    SCOPED_SET(thread_state.grad_disabled, true);
    OWNED PyObject *callee =
        TRY(setup_context ? Py_NewRef(forward) : PyMethod_New(forward, (PyObject *)ctx));
    OWNED PyObject *output = TRY(PyObject_Call(callee, args, NULL));
    if (setup_context)
        Py_DECREF(TRY(PyObject_CallFunctionObjArgs(setup_context, ctx, args, output, NULL)));
    return Py_NewRef(output);
}

// Takes over what forward has marked: left on the node, an output would make a cycle.
static PyObject *take_marked(PyObject **field, const char *method, bool allow_none) {
    OWNED PyObject *marked = *field;
    *field = NULL;
    OWNED PyObject *tuple =
        TRY(marked && marked != Py_None ? PySequence_Tuple(marked) : PyTuple_New(0));
    for (Py_ssize_t i = 0; i < Py_SIZE(tuple); i++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        if (!is_tensor(item) && !(allow_none && item == Py_None))
            return fail(PyExc_TypeError, "%s can only %s variables, but argument %zd is of type %s",
                        method, allow_none ? "save" : "accept", i, Py_TYPE(item)->tp_name);
    }
    return Py_NewRef(tuple);
}

// One call, after its forward.
typedef struct {
    Node *node;
    bool recorded;
    PyObject *args, *outputs, *dirty, *constant;
} Finished;

static bool is_differentiable(const Finished *call, const Tensor *output) {
    return call->recorded && is_inexact(output->dtype) && !contains(call->constant, output);
}

static Tensor *view_of(Tensor *tensor) {
    Tensor *view = TRY(tensor_alias(tensor));
    track_view(view, tensor, VIEW_FROM_FUNCTION);
    return view;
}

static Tensor *constant_output(const Finished *call, Tensor *output) {
    bool dirty = contains(call->dirty, output);
    if (needs_grad(output) && (call->recorded || !dirty))
        return tensor_alias(output);
    return !dirty && contains(call->args, output) ? view_of(output) : RETAIN(output);
}

// The tensor that the caller gets for output `index`. A tensor with a life of its own in the graph,
// such as an argument, keeps its history, and another object stands for the output.
static Tensor *finish_output(const Finished *call, Tensor *output, int index) {
    Node *node = call->node;
    if (!is_differentiable(call, output)) {
        if (call->recorded) // backward gets zeros for it
            TRY(node_describe_output(node, index, output));
        return constant_output(call, output);
    }
    if (contains(call->dirty, output)) {
        TRY(check_in_place(output, true));
        TRY(rebase_history(output, node, index));
        return RETAIN(output);
    }
    bool has_history = output->requires_grad || output->grad_fn;
    bool stays_in_use =
        contains(call->args, output) || output->grad_fn == node || (has_history && output->base);
    OWNED Tensor *result = TRY(stays_in_use  ? view_of(output)
                               : has_history ? tensor_alias(output)
                                             : RETAIN(output));
    if (result->base)
        seal_view(result);
    TRY(set_history(result, node, index));
    return RETAIN(result);
}

static bool note_dirty(const Finished *call) {
    for (Py_ssize_t i = 0; i < Py_SIZE(call->dirty); i++) {
        Tensor *tensor = tensors_at((Tensors *)call->dirty, i);
        bump_version(tensor);
        if (call->recorded && !contains(call->outputs, tensor))
            return fail(PyExc_RuntimeError,
                        "Some elements marked as dirty during the forward method were not returned "
                        "as output: argument %zd of mark_dirty, for %s.",
                        i, node_name(call->node));
    }
    return true;
}

static bool save_tensor(const Finished *call, Saved *saved, Tensor *tensor) {
    if (tensor && is_differentiable(call, tensor) &&
        (!contains(call->args, tensor) || contains(call->dirty, tensor)))
        for (int i = 0; i < Py_SIZE(call->outputs); i++)
            if (PyTuple_GET_ITEM(call->outputs, i) == (PyObject *)tensor)
                return save_output(saved, tensor, i);
    return save_input(saved, tensor);
}

static PyObject *finish_outputs(FunctionContext *ctx, bool recorded, PyObject *args,
                                PyObject *outputs) {
    OWNED PyObject *dirty = TRY(take_marked(&ctx->dirty_tensors, "mark_dirty", false));
    OWNED PyObject *constant =
        TRY(take_marked(&ctx->non_differentiable, "mark_non_differentiable", false));
    if (!recorded)
        Py_CLEAR(ctx->to_save);
    OWNED Tensors *to_save = (Tensors *)TRY(take_marked(&ctx->to_save, "save_for_backward", true));
    Finished call = {&ctx->node, recorded, args, outputs, dirty, constant};
    TRY(note_dirty(&call));
    int count = (int)Py_SIZE(outputs);
    TRY(node_set_outputs(call.node, count));
    OWNED Tensors *results = TRY(tensors_new(count));
    for (int i = 0; i < count; i++) {
        PyObject *output = PyTuple_GET_ITEM(outputs, i);
        TRY(tensors_put(results, i,
                        is_tensor(output) ? finish_output(&call, (Tensor *)output, i)
                                          : (Tensor *)Py_NewRef(output)));
    }
    TRY(node_set_saved(call.node, (int)tensors_count(to_save)));
    for (int i = 0; i < tensors_count(to_save); i++)
        TRY(save_tensor(&call, &call.node->saved[i], tensors_at(to_save, i)));
    return Py_NewRef(results);
}

PyObject *apply_function(PyTypeObject *type, PyObject *forward, PyObject *setup_context,
                         PyObject *args) {
    bool recorded;
    OWNED FunctionContext *ctx = TRY(new_context(type, args, &recorded));
    OWNED PyObject *output = TRY(run_forward(ctx, forward, setup_context, args));
    OWNED PyObject *outputs = TRY(as_tuple(output));
    OWNED PyObject *results = TRY(finish_outputs(ctx, recorded, args, outputs));
    return Py_NewRef(PyTuple_Check(output) ? results : PyTuple_GET_ITEM(results, 0));
}
