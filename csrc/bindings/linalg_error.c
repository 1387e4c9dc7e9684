// The exception for a matrix that cannot be factored.
#include "bindings/binding.h"
#include "ops/linalg/linalg.h"

/* stub
 * class _LinAlgError(RuntimeError): ...
 */

MODULE_SETUP(linalg_error) {
    linalg_error = TRY(PyErr_NewExceptionWithDoc(
        "mytorch._C._LinAlgError",
        "A matrix is singular or not positive definite, or an iteration on it did not converge.",
        PyExc_RuntimeError, NULL));
    return PyModule_AddObjectRef(module, "_LinAlgError", linalg_error) == 0;
}
