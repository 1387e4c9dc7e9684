// Where gradients end: in the .grad of a leaf.
#include "autograd/history.h"
#include "autograd/hooks.h"
#include "autograd/operators.h"

// A gradient lies in memory as its tensor does, so that optimizers can walk both in step.
static bool has_layout_of(const Tensor *grad, const Tensor *tensor) {
    if (tensor->contiguous || !is_dense(tensor))
        return grad->contiguous;
    for (int d = 0; d < tensor->ndim; d++)
        if (tensor->sizes[d] > 1 && grad->strides[d] != tensor->strides[d])
            return false;
    return true;
}

static Tensor *first_gradient(Tensor *tensor, Tensor **grad) {
    if (is_sole_owner(*grad) && has_layout_of(*grad, tensor)) {
        Tensor *taken = *grad;
        *grad = NULL;
        return taken;
    }
    MemoryFormat format = is_dense(tensor) ? FORMAT_PRESERVE : FORMAT_CONTIGUOUS;
    OWNED Tensor *copy = TRY(tensor_empty_as(tensor, (*grad)->dtype, tensor->device, format));
    TRY(grad_copy_to(copy, *grad));
    return RETAIN(copy);
}

bool accumulate_grad(Tensor *tensor, Tensor **grad) {
    if (!same_shape(*grad, tensor) || (*grad)->dtype != grad_dtype_of(tensor) ||
        !same_device((*grad)->device, tensor->device))
        return fail(
            PyExc_RuntimeError,
            "a tensor became %s %s on %s after the forward pass, but its gradient is %s %s on %s",
            dtype_name(grad_dtype_of(tensor)), SHAPE_TEXT(tensor), device_text(tensor->device).text,
            dtype_name((*grad)->dtype), SHAPE_TEXT(*grad), device_text((*grad)->device).text);
    SCOPED_SET(thread_state.keep_gil, true); // threads may share the leaf
    OWNED Tensor *before = RETAIN(tensor->grad);
    if (before && !is_recording() && !tensor->grad_fn)
        return grad_add_to(before, *grad);
    OWNED Tensor *total = TRY(before ? grad_add(before, *grad) : first_gradient(tensor, grad));
    if (UNLIKELY(tensor->grad != before)) // running a compiled graph let another thread in
        return accumulate_grad(tensor, grad);
    let_go(&tensor->grad);
    tensor->grad = hold(total);
    return true;
}

static bool accumulator_backward(Node *node, Tensor **grads, const bool *wanted UNUSED,
                                 Tensor **results UNUSED) {
    if (!grads[0] || !node->variable->requires_grad)
        return true;
    if (node->variable->grad_fn)
        return fail(PyExc_RuntimeError, "leaf variable has been moved into the graph interior");
    TRY(accumulate_grad(node->variable, &grads[0]));
    return LIKELY(!node->variable->accumulate_hooks) || run_accumulate_hooks(node->variable);
}

static bool poisoned_backward(Node *node UNUSED, Tensor **grads UNUSED, const bool *wanted UNUSED,
                              Tensor **results UNUSED) {
    return fail(PyExc_RuntimeError,
                "Trying to execute AccumulateGrad node that was poisoned by swap_tensors: the "
                "graph was built before its leaf was swapped, as module.to() or load_state_dict() "
                "may do. Run the forward pass again.");
}

void poison_accumulator(Tensor *leaf) {
    static NodeClass poisoned = {.name = "AccumulateGrad", .backward = poisoned_backward};
    if (leaf->accumulator)
        leaf->accumulator->cls = &poisoned;
    leaf->accumulator = NULL;
}

static bool fits_leaf(const OutputInfo *output, const Tensor *leaf) {
    return output->dtype == grad_dtype_of(leaf) && same_device(output->device, leaf->device) &&
           ints_equal(output->sizes, shape_of(leaf));
}

Node *accumulator_of(Tensor *leaf) {
    static NodeClass accumulator = {.name = "AccumulateGrad", .backward = accumulator_backward};
    // A leaf whose data was replaced needs a new one.
    if (leaf->accumulator && fits_leaf(&leaf->accumulator->outputs[0], leaf)) {
        // An old graph may have kept it alive, but it follows the latest forward pass.
        node_note_stream(leaf->accumulator, leaf->device);
        return RETAIN(leaf->accumulator);
    }
    OWNED Node *node = TRY(node_new(&accumulator, 0, 1, 0));
    TRY(node_describe_output(node, 0, leaf));
    node->outputs[0].dtype = grad_dtype_of(leaf); // to which the engine casts what arrives
    node->sequence = UINT64_MAX; // runs as soon as it can, which frees the gradient's buffer
    node->variable = RETAIN(leaf);
    leaf->accumulator = node;
    return RETAIN(node);
}
