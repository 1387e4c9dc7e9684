// The calling thread's grad mode.
#include "generated/bindings/grad_mode.h"

/* def is_grad_enabled() -> bool
 *   Whether this thread records operations for a backward pass.
 */
static PyObject *is_grad_enabled(void) { return PyBool_FromLong(!thread_state.grad_disabled); }

/* def _set_grad_enabled(bool enabled) -> None
 *   module: _C
 */
static bool set_grad_enabled(bool enabled) {
    thread_state.grad_disabled = !enabled;
    return true;
}

#include "generated/bindings/grad_mode.inc"
