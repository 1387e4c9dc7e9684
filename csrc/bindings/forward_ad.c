// What autograd.forward_ad and func need of the tangents. All act on the innermost active level.
#include "generated/bindings/forward_ad.h"

#include "autograd/tangents.h"

/* def _tangent_levels() -> int
 *   module: _C
 */
static PyObject *tangent_levels(void) { return PyLong_FromLong(thread_state.tangent_levels); }

/* def _enter_tangent_level() -> None
 *   module: _C
 */
static bool enter_level(void) { return enter_tangent_level(); }

/* def _exit_tangent_level() -> None
 *   module: _C
 */
static bool exit_level(void) { return exit_tangent_level(); }

static bool check_active(void) {
    return thread_state.tangent_levels ||
           fail(PyExc_RuntimeError, "Trying to create a dual Tensor for forward AD but no level "
                                    "exists, make sure to enter_dual_level() first.");
}

/* def _call_below_tangents(object function) -> object
 *   module: _C
 */
static PyObject *call_below_tangents(PyObject *function) {
    TRY(check_active());
    SCOPED_SET(thread_state.tangent_levels, thread_state.tangent_levels - 1);
    return PyObject_CallNoArgs(function);
}

/* def _tangent(Tensor tensor) -> Tensor | None
 *   module: _C
 */
static PyObject *tangent_of(Tensor *tensor) {
    Tensor *tangent = NULL;
    if (thread_state.tangent_levels)
        TRY(find_tangent(tensor, &tangent));
    return tangent ? (PyObject *)tangent : Py_NewRef(Py_None);
}

/* def _primal(Tensor tensor) -> Tensor
 *   A view without this level's tangent.
 *   module: _C
 */
static Tensor *primal_of(Tensor *tensor) {
    TRY(check_active());
    OWNED Tensor *view = TRY(mt_alias(tensor));
    return leave_tangent(view) ? RETAIN(view) : NULL;
}

/* def _set_tangent(Tensor tensor, Tensor tangent) -> None
 *   module: _C
 */
static bool give_tangent(Tensor *tensor, Tensor *tangent) {
    TRY(check_active() && check_kind("make_dual", tensor, KINDS_INEXACT));
    if (!same_shape(tensor, tangent))
        return fail(PyExc_RuntimeError,
                    "Trying to set a forward gradient that has a different size than that of the "
                    "original Tensor, this is not supported. Tensor is of size %s while the given "
                    "forward gradient is of size %s.",
                    SHAPE_TEXT(tensor), SHAPE_TEXT(tangent));
    return set_tangent(tensor, tangent);
}

/* def _without_history(Tensor tensor) -> Tensor
 *   As detach(), but it keeps its tangents.
 *   module: _C
 */
static Tensor *without_history(Tensor *tensor) { return tensor_alias(tensor); }

#include "generated/bindings/forward_ad.inc"
