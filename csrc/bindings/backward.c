// autograd.backward and autograd.grad.
#include "generated/bindings/backward.h"

#include "autograd/engine.h"
#include "bindings/parser.h"

// One tensor or an iterable of them. None gives no tensors, and items may be None if `gaps`.
static Tensors *as_tensors(const char *parameter, PyObject *object, bool gaps) {
    OWNED PyObject *tuple = TRY(object == Py_None   ? PyTuple_New(0)
                                : is_tensor(object) ? PyTuple_Pack(1, object)
                                                    : PySequence_Tuple(object));
    for (Py_ssize_t i = 0; i < Py_SIZE(tuple); i++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        if (!is_tensor(item) && !(gaps && item == Py_None))
            return fail(gaps ? PyExc_TypeError : PyExc_RuntimeError,
                        "element %zd of %s must be a Tensor, not %s", i, parameter,
                        class_name(item));
    }
    return (Tensors *)Py_NewRef(tuple);
}

static Tensor *root_gradient(Tensor *root, Tensor *given, int64_t i) {
    if (!needs_grad(root))
        return fail(PyExc_RuntimeError,
                    "element %ld of tensors does not require grad and does not have a grad_fn", i);
    if (!given && root->numel != 1)
        return fail(PyExc_RuntimeError,
                    "grad can be implicitly created only for scalar outputs, but the shape is %s",
                    SHAPE_TEXT(root));
    if (!given && !is_floating(root->dtype))
        return fail(PyExc_RuntimeError,
                    "grad can be implicitly created only for real scalar outputs but got %s",
                    dtype_name(root->dtype));
    if (!given)
        return mt_ones(shape_of(root), root->dtype, root->device);
    if (!same_shape(given, root))
        return fail(PyExc_RuntimeError,
                    "Mismatch in shape: grad_output[%ld] has a shape of %s and output[%ld] has a "
                    "shape of %s.",
                    i, SHAPE_TEXT(given), i, SHAPE_TEXT(root));
    if (is_complex(given->dtype) != is_complex(root->dtype))
        return fail(PyExc_RuntimeError,
                    "For complex Tensors, both grad_output and output are required to have the "
                    "same dtype, but "
                    "grad_output[%ld] is %s and output[%ld] is %s.",
                    i, dtype_name(given->dtype), i, dtype_name(root->dtype));
    return RETAIN(given);
}

static Tensors *root_gradients(Tensors *roots, PyObject *argument) {
    OWNED Tensors *given = TRY(as_tensors("the gradients", argument, true));
    int64_t count = tensors_count(roots);
    if (argument != Py_None && tensors_count(given) != count)
        return fail(PyExc_RuntimeError, "got %ld tensors and %ld gradients", count,
                    tensors_count(given));
    OWNED Tensors *grads = TRY(tensors_new(count));
    for (int64_t i = 0; i < count; i++)
        TRY(tensors_put(grads, i,
                        root_gradient(tensors_at(roots, i),
                                      argument == Py_None ? NULL : tensors_at(given, i), i)));
    return RETAIN(grads);
}

static bool differentiate(PyObject *outputs, PyObject *gradients, Tensors *inputs,
                          OptionalInt retain_graph, bool create_graph, Tensors *captured) {
    OWNED Tensors *roots = TRY(as_tensors("the outputs", outputs, false));
    OWNED Tensors *grads = TRY(root_gradients(roots, gradients));
    return run_backward(&(BackwardRequest){tensors_list(roots), tensors_list(grads).items,
                                           tensors_list(inputs), int_or(retain_graph, create_graph),
                                           create_graph, captured});
}

/* def backward(object tensors, object grad_tensors=None, bool? retain_graph=None,
 *              bool create_graph=False, *, object inputs=None) -> None
 *   Adds the gradients of `tensors` to the .grad of the leaves, or of `inputs` alone.
 *   module: autograd
 */
static bool backward(PyObject *tensors, PyObject *grad_tensors, OptionalInt retain_graph,
                     bool create_graph, PyObject *inputs) {
    OWNED Tensors *targets = TRY(as_tensors("inputs", inputs, false));
    if (inputs != Py_None && !tensors_count(targets))
        return fail(PyExc_RuntimeError, "`inputs` argument to `backward()` cannot be empty.");
    return differentiate(tensors, grad_tensors, targets, retain_graph, create_graph, NULL);
}

/* def backward.method(Tensor self, Tensor? gradient=None, bool? retain_graph=None,
 *                     bool create_graph=False, object inputs=None) -> None
 *   Adds this tensor's gradients to the .grad of the leaves, or of `inputs` alone.
 */
static bool tensor_backward(Tensor *self, Tensor *gradient, OptionalInt retain_graph,
                            bool create_graph, PyObject *inputs) {
    return backward((PyObject *)self, gradient ? (PyObject *)gradient : Py_None, retain_graph,
                    create_graph, inputs);
}

/* def grad(object outputs, object inputs, object grad_outputs=None, bool? retain_graph=None,
 *          bool create_graph=False, bool only_inputs=True, bool? allow_unused=None,
 *          bool is_grads_batched=False, bool materialize_grads=False) -> tuple[Any, ...]
 *   Returns the gradients of `outputs` with respect to `inputs`, and leaves .grad alone.
 *   module: autograd
 */
static Tensors *grad(PyObject *outputs, PyObject *inputs, PyObject *grad_outputs,
                     OptionalInt retain_graph, bool create_graph, bool only_inputs,
                     OptionalInt allow_unused, bool is_grads_batched, bool materialize_grads) {
    if (!only_inputs || is_grads_batched)
        return fail(PyExc_NotImplementedError, "grad: %s is not supported",
                    is_grads_batched ? "is_grads_batched=True" : "only_inputs=False");
    if (materialize_grads && !int_or(allow_unused, true))
        return fail(PyExc_ValueError, "Expected allow_unused to be True or not passed when "
                                      "materialize_grads=True, but got False.");
    OWNED Tensors *targets = TRY(as_tensors("inputs", inputs, false));
    if (!tensors_count(targets))
        return fail(PyExc_RuntimeError, "`inputs` argument to `grad()` cannot be empty.");
    OWNED Tensors *grads = TRY(tensors_new(tensors_count(targets)));
    TRY(differentiate(outputs, grad_outputs, targets, retain_graph, create_graph, grads));
    for (int64_t i = 0; i < tensors_count(grads); i++) {
        if (tensors_at(grads, i))
            continue;
        if (materialize_grads) {
            TRY(tensors_put(
                grads, i,
                mt_zeros_like(tensors_at(targets, i), DTYPE_NONE, NO_DEVICE, FORMAT_PRESERVE)));
            tensors_at(grads, i)->requires_grad = create_graph;
        } else if (!int_or(allow_unused, false)) {
            return fail(PyExc_RuntimeError,
                        "The differentiated Tensor at index %ld appears to not have been used in "
                        "the graph. "
                        "Set allow_unused=True if this is the desired behavior.",
                        i);
        }
    }
    return RETAIN(grads);
}

#include "generated/bindings/backward.inc"
