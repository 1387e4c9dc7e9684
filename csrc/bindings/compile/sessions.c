// Entering and leaving compiled functions. python/mytorch/compiler is the other side.
#include "generated/bindings/compile/sessions.h"

#include "ops/deferral/session.h"
#include "tensor/deferral.h"

/* def configure_deferral(object traits, object default_cache, int least_fused) -> None
 *   module: compile
 */
static bool configure_deferral(PyObject *traits, PyObject *default_cache, int64_t least_fused) {
    if (!PyDict_CheckExact(traits))
        return fail(PyExc_TypeError, "traits must be a dict");
    forget_traits();
    Py_XSETREF(deferral_settings.traits, Py_NewRef(traits));
    Py_XSETREF(deferral_settings.default_cache, Py_NewRef(default_cache));
    deferral_settings.least_fused = least_fused;
    return true;
}

/* def call_in_session(object session, object cache, object function, object args, object kwargs)
 *     -> Any
 *   Calls the function, and leaves nothing deferred. Without a session it runs eagerly. Without a
 *   cache it defers what the default backend can fuse, and with one, all that it can.
 *   module: compile
 */
static PyObject *call_in_session(PyObject *session, PyObject *cache, PyObject *function,
                                 PyObject *args, PyObject *kwargs) {
    if (!PyTuple_Check(args) || !PyDict_Check(kwargs))
        return fail(PyExc_TypeError, "the arguments must be a tuple and a dict");
    if (session != Py_None && !deferral_settings.traits)
        return fail(PyExc_RuntimeError, "configure_deferral() must come first");
    TRY(finish_deferred());
    SCOPED_SET(current_session, session == Py_None ? NULL : session);
    SCOPED_SET(session_cache, cache);
    SCOPED_SET(thread_state.deferring, session == Py_None ? DEFER_NOTHING
                                       : cache == Py_None ? DEFER_FUSABLE
                                                          : DEFER_ALL);
    OWNED PyObject *result = PyObject_Call(function, args, kwargs);
    return finish_deferred() ? RETAIN(result) : NULL;
}

/* def current_session() -> Any
 *   That of the compiled function which this thread is in, or None.
 *   module: compile
 */
static PyObject *get_current_session(void) {
    return Py_NewRef(current_session && thread_state.deferring ? current_session : Py_None);
}

/* def finish_tape() -> None
 *   Runs what this thread has deferred.
 *   module: compile
 */
static bool finish_tape(void) { return finish_deferred(); }

/* def is_pending(object tensor) -> bool
 *   Whether a deferred operator has yet to write it.
 *   module: compile
 */
static PyObject *is_pending(PyObject *tensor) {
    return PyBool_FromLong(is_tensor(tensor) && ((Tensor *)tensor)->storage->pending);
}

#include "generated/bindings/compile/sessions.inc"
