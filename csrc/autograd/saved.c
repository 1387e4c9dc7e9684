#include "autograd/saved.h"

#include "autograd/history.h"

static void keep(Saved *saved, Tensor *tensor, SavedKind kind, int index) {
    *saved = (Saved){hold(tensor), version_of(tensor), tensor_signature(tensor), index, kind};
}

bool save_input(Saved *saved, Tensor *tensor) {
    if (!tensor)
        return true;
    if (UNLIKELY(tensor->inference))
        return fail(PyExc_RuntimeError,
                    "Inference tensors cannot be saved for backward (this one has shape %s). Use "
                    "clone() outside "
                    "inference_mode to get a normal tensor, or create it under no_grad() instead.",
                    SHAPE_TEXT(tensor));
    keep(saved, tensor, SAVED_INPUT, 0);
    return true;
}

bool save_output(Saved *saved, Tensor *tensor, int index) {
    if (!tensor)
        return true;
    OWNED Tensor *alias = TRY(tensor_alias(tensor));
    keep(saved, alias, SAVED_OUTPUT, index);
    return true;
}

bool save_outline(Saved *saved, const Tensor *tensor) {
    if (!tensor)
        return true;
    OWNED Tensor *outline = TRY(tensor_outline(tensor));
    *saved = (Saved){.tensor = hold(outline), .kind = SAVED_OUTLINE};
    return true;
}

static bool check_unchanged(const Saved *saved, const Node *owner) {
    const Tensor *tensor = saved->tensor;
    if (version_of(tensor) != saved->version)
        return fail(
            PyExc_RuntimeError,
            "one of the variables needed for gradient computation has been modified by an inplace "
            "operation: "
            "[%s %s], which %s saved as %s, is at version %ld; expected version %ld instead.",
            dtype_name(tensor->dtype), SHAPE_TEXT(tensor), node_name(owner),
            saved->kind == SAVED_OUTPUT ? "its result" : "an input", version_of(tensor),
            saved->version);
    if (tensor_signature(tensor) != saved->signature)
        return fail(PyExc_RuntimeError,
                    "a tensor that %s saved for backward has had its data replaced: it is now %s "
                    "of shape %s on %s",
                    node_name(owner), dtype_name(tensor->dtype), SHAPE_TEXT(tensor),
                    device_text(tensor->device).text);
    return true;
}

bool saved_unpack(const Saved *saved, Node *owner, Tensor **tensor) {
    *tensor = NULL;
    if (saved->kind == SAVED_NOTHING)
        return true;
    if (!saved->tensor)
        return fail(PyExc_RuntimeError,
                    "Trying to backward through the graph a second time (or directly access saved "
                    "tensors after they have "
                    "already been freed), at %s. Pass retain_graph=True to the earlier backward() "
                    "or grad() to keep them.",
                    node_name(owner));
    if (saved->kind != SAVED_OUTLINE)
        TRY(check_unchanged(saved, owner));
    if (saved->kind != SAVED_OUTPUT || !owner->outputs[saved->output_index].dtype ||
        !is_recording()) {
        *tensor = RETAIN(saved->tensor);
        return true;
    }
    *tensor = TRY(tensor_alias(saved->tensor));
    (*tensor)->grad_fn = RETAIN(owner);
    (*tensor)->output_index = saved->output_index;
    return true;
}

void saved_release(Saved *saved) { let_go(&saved->tensor); }
