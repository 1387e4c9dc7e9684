// What the profiler and the FLOP counter need.
#include "generated/bindings/observer.h"

#include "autograd/engine.h"
#include "tensor/observer.h"

/* def _set_observer(object observer) -> None
 *   module: _C
 */
static bool choose_observer(PyObject *observer) {
    set_observer(observer);
    return true;
}

/* def _last_sequence_nr() -> int
 *   The number of the latest backward node.
 *   module: _C
 */
static PyObject *last_sequence_nr(void) { return PyLong_FromUnsignedLongLong(last_node_sequence); }

#include "generated/bindings/observer.inc"
