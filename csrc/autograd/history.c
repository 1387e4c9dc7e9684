#include "autograd/history.h"

#include "autograd/hooks.h"
#include "autograd/operators.h"

static uint64_t history_id(const Tensor *tensor) {
    return tensor->grad_fn ? tensor->grad_fn->sequence : 0;
}

// False once .data or set_() has given either of them other memory.
static bool shows_its_base(const Tensor *tensor) {
    return tensor->base && tensor->base->storage == tensor->storage;
}

static inline bool attach(Tensor *tensor, Node *node, int index) {
    if (UNLIKELY(tensor->retains_grad))
        TRY(move_retainer(tensor, node, index));
    Node *stale = tensor->grad_fn;
    tensor->grad_fn = RETAIN(node);
    tensor->output_index = index;
    if (stale)
        release_link(stale);
    return true;
}

bool set_history(Tensor *tensor, Node *node, int index) {
    return node_describe_output(node, index, tensor) && attach(tensor, node, index);
}

bool clear_history(Tensor *tensor) {
    TRY(attach(tensor, NULL, 0));
    tensor->requires_grad = tensor->retains_grad = false;
    return true;
}

bool gradient_edge(Tensor *tensor, Edge *edge) {
    if (tensor->base)
        TRY(refresh_view(tensor));
    if (tensor->grad_fn)
        *edge = (Edge){RETAIN(tensor->grad_fn), tensor->output_index};
    else
        *edge = (Edge){tensor->requires_grad ? TRY(accumulator_of(tensor)) : NULL, 0};
    return true;
}

void track_view(Tensor *view, Tensor *source, ViewOrigin origin) {
    if (source->inference)
        return;
    if (thread_state.inference)
        origin = VIEW_IN_INFERENCE;
    else if (thread_state.grad_disabled)
        origin = VIEW_IN_NO_GRAD;
    view->origin = origin == VIEW_ORDINARY && source->base ? source->origin : origin;
    view->base = hold(source->base ? source->base : source);
    view->base_history = history_id(view->base);
}

void seal_view(Tensor *view) {
    if (Py_REFCNT(view->base) == 1 && !needs_grad(view->base)) {
        let_go(&view->base); // nobody could see a write through the base
        return;
    }
    view->origin = VIEW_FROM_FUNCTION;
    view->base_history = history_id(view->base);
}

static COLD bool refuse_rebase(const Tensor *view, const char *what) {
    const char *node = view->grad_fn ? node_name(view->grad_fn) : "a function";
    if (view->origin == VIEW_ONE_OF_MANY)
        return fail(PyExc_RuntimeError,
                    "Output %d of %s is a view and %s. This view is the output of a function that "
                    "returns multiple views, "
                    "whose writes autograd cannot follow. Use an out-of-place operation, or "
                    "clone() the view.",
                    view->output_index, node, what);
    if (view->origin == VIEW_FROM_FUNCTION)
        return fail(PyExc_RuntimeError,
                    "Output %d of %s is a view and %s. This view was created inside a custom "
                    "Function, whose backward would "
                    "be skipped. clone() the output of the Function first.",
                    view->output_index, node, what);
    return fail(PyExc_RuntimeError,
                "A view was created in %s and %s with grad mode enabled. Make the view and the "
                "write in the same mode.",
                view->origin == VIEW_IN_NO_GRAD ? "no_grad mode" : "inference mode", what);
}

bool refresh_view(Tensor *view) {
    Tensor *base = view->base;
    if (!base || view->base_history == history_id(base) || !base->grad_fn || !shows_its_base(view))
        return true;
    if (view->origin != VIEW_ORDINARY)
        return refuse_rebase(view,
                             "its base or another view of its base has been modified inplace");
    SCOPED_SET(thread_state.grad_disabled, false);
    SCOPED_SET(thread_state.inference, false);
    SCOPED_SET(thread_state.inside_primitive, false);
    OWNED Tensor *again = TRY(replay_view(base, view, 0));
    TRY(attach(view, again->grad_fn, again->output_index));
    view->base_history = history_id(base);
    return true;
}

bool check_in_place(Tensor *tensor, bool recorded) {
    if (UNLIKELY(tensor->inference) && !thread_state.inference)
        return fail(PyExc_RuntimeError,
                    "Inplace update to inference tensor outside InferenceMode is not allowed. "
                    "You can make a clone to get a normal tensor before doing inplace update.");
    if (!recorded)
        return true;
    if (tensor->base && tensor->origin != VIEW_ORDINARY)
        return refuse_rebase(tensor, "is being modified inplace");
    if (tensor->base && tensor->base->requires_grad && !tensor->base->grad_fn)
        return fail(
            PyExc_RuntimeError,
            "a view of a leaf Variable that requires grad is being used in an in-place operation.");
    if (tensor->requires_grad && !tensor->grad_fn)
        return fail(PyExc_RuntimeError,
                    "a leaf Variable that requires grad is being used in an in-place operation.");
    return true;
}

// After a write to a view, the base is its old self outside the view and the written value inside.
// The gradient splits the same way: edge 0 leads to the old base, edge 1 to the write.
static bool copy_slices_backward(Node *node, Tensor **grads, const bool *wanted, Tensor **results) {
    if (!grads[0])
        return true;
    const Tensor *base = node->saved[0].tensor, *view = node->saved[1].tensor;
    OWNED Tensor *whole =
        TRY(tensor_empty_strided(shape_of(base), base->strides, base->dtype, grads[0]->device));
    whole->conj = base->conj;
    whole->neg = base->neg;
    TRY(grad_copy_to(whole, grads[0]));
    OWNED Tensor *inside = TRY(replay_view(whole, view, -base->offset * dtype_size(base->dtype)));
    if (wanted[1]) {
        results[1] = TRY(tensor_empty_like(inside));
        TRY(grad_copy_to(results[1], inside));
    }
    if (wanted[0]) {
        TRY(grad_zero(inside));
        results[0] = RETAIN(whole);
    }
    return true;
}

bool rebase_history(Tensor *tensor, Node *node, int index) {
    static NodeClass copy_slices = {.name = "CopySlices", .backward = copy_slices_backward};
    if (!shows_its_base(tensor))
        return set_history(tensor, node, index);
    TRY(node_describe_output(node, index, tensor));
    OWNED Node *slices = TRY(node_new(&copy_slices, 2, 1, 2));
    TRY(gradient_edge(tensor->base, &slices->edges[0]));
    slices->edges[1] = (Edge){RETAIN(node), index};
    TRY(save_outline(&slices->saved[0], tensor->base));
    TRY(save_outline(&slices->saved[1], tensor));
    TRY(set_history(tensor->base, slices, 0));
    return refresh_view(tensor);
}
