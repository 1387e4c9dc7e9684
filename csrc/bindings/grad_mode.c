// The calling thread's grad mode and inference mode.
#include "generated/bindings/grad_mode.h"

// Inference mode records nothing, but is_grad_enabled() still reports what was asked for in it.
static _Thread_local bool grad_asked_for;

static bool reported_grad_mode(void) {
    return thread_state.inference ? grad_asked_for : !thread_state.grad_disabled;
}

/* def is_grad_enabled() -> bool
 *   Whether this thread records operations for a backward pass.
 */
static PyObject *is_grad_enabled(void) { return PyBool_FromLong(reported_grad_mode()); }

/* def _set_grad_enabled(bool enabled) -> bool
 *   Returns the mode before.
 *   module: _C
 */
static PyObject *set_grad_enabled(bool enabled) {
    bool before = reported_grad_mode();
    if (thread_state.inference)
        grad_asked_for = enabled;
    else
        thread_state.grad_disabled = !enabled;
    return PyBool_FromLong(before);
}

/* def is_inference_mode_enabled() -> bool
 *   Whether this thread is inside `inference_mode`.
 */
static PyObject *is_inference_mode_enabled(void) { return PyBool_FromLong(thread_state.inference); }

/* def _set_inference_mode(bool inference, bool grad_enabled) -> tuple[bool, bool]
 *   Returns both modes as they were before.
 *   module: _C
 */
static PyObject *set_inference_mode(bool inference, bool grad_enabled) {
    PyObject *before = TRY(PyTuple_Pack(2, thread_state.inference ? Py_True : Py_False,
                                        reported_grad_mode() ? Py_True : Py_False));
    thread_state.inference = inference;
    thread_state.grad_disabled = inference || !grad_enabled;
    grad_asked_for = grad_enabled;
    return before;
}

/* def is_inference(Tensor self) -> bool
 *   Whether the tensor was made in inference mode, and so can never be saved for backward.
 *   forms: function method
 */
static PyObject *is_inference(Tensor *self) { return PyBool_FromLong(self->inference); }

#include "generated/bindings/grad_mode.inc"
