// autograd.backward and autograd.grad.
#include "generated/bindings/backward.h"

#include "autograd/engine.h"
#include "autograd/history.h"
#include "autograd/hooks.h"
#include "bindings/overrides.h"
#include "tensor/attribute.h"

enum { FEW_ENDPOINTS = 8 };

// An argument that is None, one tensor or GradientEdge, or an iterable or a dict of them.
typedef struct {
    PyObject *const *items;
    int count;
    PyObject *tuple;
    Endpoints ends; // those filled in so far
    Endpoint few[FEW_ENDPOINTS];
} Listed;

static void clear_endpoints(Endpoints *ends) {
    while (ends->count) {
        Endpoint *end = &ends->items[--ends->count];
        release_link(end->edge.node);
        Py_XDECREF(end->grad);
    }
}

static void listed_free(Listed *list) {
    clear_endpoints(&list->ends);
    if (list->ends.items != list->few)
        PyMem_Free(list->ends.items);
    Py_XDECREF(list->tuple);
}

#define LISTED(name)                                                                               \
    __attribute__((cleanup(listed_free))) Listed name;                                             \
    name.tuple = NULL;                                                                             \
    name.ends = (Endpoints){name.few, 0}

static bool is_edge(PyObject *object) {
    return PyTuple_Check(object) && Py_SIZE(object) >= 2 &&
           PyObject_TypeCheck(PyTuple_GET_ITEM(object, 0), &NodeType);
}

static bool read_list(Listed *list, PyObject *const *argument) {
    PyObject *object = *argument;
    list->items = argument;
    list->count = object != Py_None;
    if (object == Py_None || is_tensor(object) || is_edge(object))
        return true;
    OWNED PyObject *values =
        TRY(PyDict_Check(object) ? PyMapping_Values(object) : Py_NewRef(object));
    list->tuple = TRY(PySequence_Tuple(values));
    list->items = ((PyTupleObject *)list->tuple)->ob_item;
    list->count = (int)Py_SIZE(list->tuple);
    return true;
}

static bool read_edge(PyObject *item, Edge *edge, const char *role, int i) {
    if (is_tensor(item)) {
        TRY(gradient_edge((Tensor *)item, edge));
        return edge->node ||
               fail(PyExc_RuntimeError,
                    "element %d of %s does not require grad and does not have a grad_fn", i, role);
    }
    if (!is_edge(item))
        return fail(PyExc_RuntimeError,
                    "element %d of %s must be a Tensor or a GradientEdge, not %s", i, role,
                    class_name(item));
    Node *node = (Node *)PyTuple_GET_ITEM(item, 0);
    long index = PyLong_AsLong(PyTuple_GET_ITEM(item, 1));
    TRY(!PyErr_Occurred());
    if (index < 0 || index >= node->n_outputs || !is_inexact(node->outputs[index].dtype))
        return fail(PyExc_RuntimeError, "element %d of %s: %s has no differentiable output %ld", i,
                    role, node_name(node), index);
    *edge = (Edge){RETAIN(node), (int)index};
    return true;
}

static bool find_endpoints(Listed *list, const char *role) {
    Endpoints *ends = &list->ends;
    if (list->count > FEW_ENDPOINTS && !(ends->items = PyMem_New(Endpoint, list->count)))
        return PyErr_NoMemory();
    for (; ends->count < list->count; ends->count++) {
        Endpoint *end = &ends->items[ends->count];
        end->grad = NULL;
        TRY(read_edge(list->items[ends->count], &end->edge, role, ends->count));
    }
    return true;
}

static const OutputInfo *output_of(const Endpoint *end) {
    return &end->edge.node->outputs[end->edge.index];
}

static Tensor *implicit_gradient(const OutputInfo *root) {
    for (int64_t d = 0; d < root->sizes.count; d++)
        if (root->sizes.items[d] != 1)
            return fail(
                PyExc_RuntimeError,
                "grad can be implicitly created only for scalar outputs, but the shape is %s",
                INTS_TEXT(root->sizes));
    if (!is_floating(root->dtype))
        return fail(PyExc_RuntimeError,
                    "grad can be implicitly created only for real scalar outputs but got %s",
                    dtype_name(root->dtype));
    if (root->sizes.count == 0 && root->device.type == DEVICE_CPU)
        return tensor_from_scalar(scalar_float(1), root->dtype);
    return mt_ones(root->sizes, root->dtype, root->device);
}

static Tensor *root_gradient(const OutputInfo *root, PyObject *object, int i) {
    if (object == Py_None)
        return implicit_gradient(root);
    if (!is_tensor(object))
        return fail(PyExc_TypeError,
                    "gradients can be either Tensors or None, but element %d is %s", i,
                    class_name(object));
    Tensor *given = (Tensor *)object;
    if (!ints_equal(shape_of(given), root->sizes))
        return fail(PyExc_RuntimeError,
                    "Mismatch in shape: grad_output[%d] has a shape of %s and output[%d] has a "
                    "shape of %s.",
                    i, SHAPE_TEXT(given), i, INTS_TEXT(root->sizes));
    if (is_complex(given->dtype) != is_complex(root->dtype))
        return fail(PyExc_RuntimeError,
                    "For complex Tensors, both grad_output and output are required to have the "
                    "same dtype, but grad_output[%d] is %s and output[%d] is %s.",
                    i, dtype_name(given->dtype), i, dtype_name(root->dtype));
    return RETAIN(given);
}

static bool prepare_roots(Listed *roots, PyObject *gradients) {
    LISTED(given);
    TRY(find_endpoints(roots, "tensors"));
    TRY(read_list(&given, &gradients));
    if (gradients != Py_None && given.count != roots->count)
        return fail(PyExc_RuntimeError, "got %d tensors and %d gradients", roots->count,
                    given.count);
    for (int i = 0; i < roots->count; i++) {
        Endpoint *root = &roots->ends.items[i];
        root->grad = TRY(root_gradient(output_of(root), given.count ? given.items[i] : Py_None, i));
    }
    return true;
}

static bool is_taken_over(const Listed *roots, const Listed *inputs) {
    for (int i = 0; i < roots->count + inputs->count; i++)
        if (has_override(i < roots->count ? roots->items[i] : inputs->items[i - roots->count]))
            return true;
    return has_function_mode();
}

static PyObject *as_tuple(const Listed *list) {
    return list->tuple ? Py_NewRef(list->tuple) : PyTuple_Pack(1, list->items[0]);
}

// Takes over `args` and `keywords`.
static COLD PyObject *hand_over(const char *name, PyObject *args, PyObject *keywords) {
    OWNED PyObject *positional = args;
    OWNED PyObject *named = keywords;
    TRY(positional && named);
    OWNED PyObject *space = TRY(namespace_object("autograd"));
    OWNED PyObject *function = TRY(attribute_of(space, name));
    OWNED PyObject *names = TRY(PySequence_Tuple(named));
    OWNED PyObject *values = TRY(PyDict_Values(named));
    TRY_INT(PyList_SetSlice(values, 0, 0, positional));
    return call_overrides(function,
                          &(Call){NULL, PySequence_Fast_ITEMS(values), Py_SIZE(positional), names});
}

static PyObject *flag(bool value) { return value ? Py_True : Py_False; }

static bool accumulate_into(Listed *roots, PyObject *gradients, Listed *inputs, bool retain_graph,
                            bool create_graph) {
    if (inputs->tuple && !inputs->count)
        return fail(PyExc_RuntimeError, "`inputs` argument to `backward()` cannot be empty.");
    TRY(prepare_roots(roots, gradients));
    TRY(find_endpoints(inputs, "the differentiated Tensors"));
    for (int i = 0; i < inputs->count; i++)
        if (is_tensor(inputs->items[i]))
            TRY(retain_grad((Tensor *)inputs->items[i]));
    return run_backward(
        &(BackwardRequest){roots->ends, inputs->ends, retain_graph, create_graph, false});
}

/* def backward(object tensors, object grad_tensors=None, bool? retain_graph=None,
 *              bool create_graph=False, object grad_variables=None, object inputs=None) -> object
 *   Adds the gradients of `tensors` to the .grad of the leaves, or of `inputs` alone.
 *   module: autograd
 */
static PyObject *backward(PyObject *tensors, PyObject *grad_tensors, OptionalInt retain_graph,
                          bool create_graph, PyObject *grad_variables, PyObject *inputs) {
    if (grad_variables != Py_None) {
        if (grad_tensors != Py_None)
            return fail(PyExc_RuntimeError,
                        "backward() got both `grad_tensors` and `grad_variables`");
        TRY(warn(PyExc_FutureWarning,
                 "`grad_variables` is deprecated. Use `grad_tensors` instead."));
        grad_tensors = grad_variables;
    }
    bool retain = int_or(retain_graph, create_graph);
    LISTED(roots);
    LISTED(targets);
    TRY(read_list(&roots, &tensors));
    TRY(read_list(&targets, &inputs));
    if (UNLIKELY(is_taken_over(&roots, &targets)))
        return hand_over("backward", Py_BuildValue("(N)", as_tuple(&roots)),
                         Py_BuildValue("{sOsOsOsO}", "grad_tensors", grad_tensors, "retain_graph",
                                       flag(retain), "create_graph", flag(create_graph), "inputs",
                                       targets.tuple ? targets.tuple : inputs));
    TRY(accumulate_into(&roots, grad_tensors, &targets, retain, create_graph));
    Py_RETURN_NONE;
}

/* def backward.method(Tensor self, object gradient=None, bool? retain_graph=None,
 *                     bool create_graph=False, object inputs=None) -> None
 *   Adds this tensor's gradients to the .grad of the leaves, or of `inputs` alone.
 */
static bool tensor_backward(Tensor *self, PyObject *gradient, OptionalInt retain_graph,
                            bool create_graph, PyObject *inputs) {
    PyObject *root = (PyObject *)self;
    LISTED(roots);
    LISTED(targets);
    return read_list(&roots, &root) && read_list(&targets, &inputs) &&
           accumulate_into(&roots, gradient, &targets, int_or(retain_graph, create_graph),
                           create_graph);
}

typedef struct {
    bool retain_graph, create_graph, allow_unused, materialize;
} GradOptions;

static Tensors *collect_gradients(Listed *inputs, GradOptions options) {
    OWNED Tensors *grads = TRY(tensors_new(inputs->count));
    for (int i = 0; i < inputs->count; i++) {
        Endpoint *input = &inputs->ends.items[i];
        const OutputInfo *output = output_of(input);
        if (!input->grad && options.materialize) {
            input->grad = TRY(mt_zeros(output->sizes, output->dtype, output->device));
            input->grad->requires_grad = options.create_graph;
        }
        if (!tensors_put(grads, i, input->grad) && !options.allow_unused)
            return fail(PyExc_RuntimeError,
                        "The differentiated Tensor at index %d appears to not have been used in "
                        "the graph. Set allow_unused=True if this is the desired behavior.",
                        i);
        input->grad = NULL;
    }
    return RETAIN(grads);
}

static PyObject *by_key(PyObject *keys, PyObject *values) {
    OWNED PyObject *pairs =
        TRY(PyObject_CallFunctionObjArgs((PyObject *)&PyZip_Type, keys, values, NULL));
    return PyObject_CallOneArg((PyObject *)(PyODict_Check(keys) ? &PyODict_Type : &PyDict_Type),
                               pairs);
}

static PyObject *find_gradients(Listed *roots, PyObject *gradients, Listed *inputs,
                                GradOptions options) {
    TRY(prepare_roots(roots, gradients));
    TRY(find_endpoints(inputs, "the differentiated Tensors"));
    TRY(run_backward(&(BackwardRequest){roots->ends, inputs->ends, options.retain_graph,
                                        options.create_graph, true}));
    return (PyObject *)collect_gradients(inputs, options);
}

static COLD PyObject *find_batched(Listed *roots, PyObject *gradients, Listed *inputs,
                                   GradOptions options) {
    OWNED PyObject *module = TRY(PyImport_ImportModule("mytorch.autograd._batched"));
    OWNED PyObject *function = TRY(attribute_of(module, "batched_grad"));
    return PyObject_CallFunction(function, "NNOOOOO", as_tuple(roots), as_tuple(inputs), gradients,
                                 flag(options.retain_graph), flag(options.create_graph),
                                 flag(options.allow_unused), flag(options.materialize));
}

/* def grad(object outputs, object inputs, object grad_outputs=None, bool? retain_graph=None,
 *          bool create_graph=False, bool only_inputs=True, bool? allow_unused=None,
 *          bool is_grads_batched=False, bool materialize_grads=False) -> tuple[Tensor, ...]
 *   Returns the gradients of `outputs` with respect to `inputs`, and leaves .grad alone.
 *   module: autograd
 */
static PyObject *grad(PyObject *outputs, PyObject *inputs, PyObject *grad_outputs,
                      OptionalInt retain_graph, bool create_graph, bool only_inputs,
                      OptionalInt allow_unused, bool is_grads_batched, bool materialize_grads) {
    if (!only_inputs)
        TRY(warn(PyExc_FutureWarning, "only_inputs argument is deprecated and is ignored now. "
                                      "Use backward() to fill the .grad of other tensors."));
    GradOptions options = {int_or(retain_graph, create_graph), create_graph,
                           int_or(allow_unused, materialize_grads), materialize_grads};
    if (materialize_grads && !options.allow_unused)
        return fail(PyExc_ValueError, "Expected allow_unused to be True or not passed when "
                                      "materialize_grads=True, but got False.");
    LISTED(roots);
    LISTED(targets);
    TRY(read_list(&roots, &outputs));
    TRY(read_list(&targets, &inputs));
    if (!targets.count)
        return fail(PyExc_RuntimeError, "`inputs` argument to `grad()` cannot be empty.");
    PyObject *grads;
    if (UNLIKELY(is_taken_over(&roots, &targets)))
        grads = hand_over(
            "grad", Py_BuildValue("NN", as_tuple(&roots), as_tuple(&targets)),
            Py_BuildValue("{sOsOsOsOsOsO}", "grad_outputs", grad_outputs, "retain_graph",
                          flag(options.retain_graph), "create_graph", flag(create_graph),
                          "allow_unused", flag(options.allow_unused), "is_grads_batched",
                          flag(is_grads_batched), "materialize_grads", flag(materialize_grads)));
    else if (is_grads_batched)
        grads = find_batched(&roots, grad_outputs, &targets, options);
    else
        grads = find_gradients(&roots, grad_outputs, &targets, options);
    if (grads && PyDict_Check(inputs))
        REPLACE(grads, by_key(inputs, grads));
    return grads;
}

#include "generated/bindings/backward.inc"
