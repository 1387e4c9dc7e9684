// The threads, the instruction set and the libraries that this process uses.
#include "generated/bindings/machine.h"

#include "cpu/gemm/openblas.h"
#include "cpu/isa.h"
#include "cpu/onednn.h"
#include "cpu/threads.h"

enum { MOST_THREADS = 1024 }; // OpenMP ends the process when it cannot start a thread

static int interop_threads; // 0 until it is set

static bool check_thread_count(const char *name, int64_t count) {
    return (count > 0 && count <= MOST_THREADS) ||
           fail(PyExc_RuntimeError, "%s expects a positive integer of at most %d, but got %ld",
                name, MOST_THREADS, count);
}

/* def get_num_threads() -> int
 *   How many threads an operator may use.
 */
static PyObject *get_num_threads(void) { return PyLong_FromLong(thread_count()); }

/* def set_num_threads(int num) -> None
 *   Sets how many threads an operator may use, for the whole process.
 */
static bool set_num_threads(int64_t num) {
    TRY(check_thread_count("set_num_threads", num));
    set_thread_count((int)num);
    return true;
}

/* def get_num_interop_threads() -> int
 *   The limit on threads that mytorch starts to run operators side by side.
 */
static PyObject *get_num_interop_threads(void) {
    return PyLong_FromLong(interop_threads ? interop_threads : thread_count());
}

/* def set_num_interop_threads(int num) -> None
 *   Limits the threads that mytorch starts to run operators side by side. It starts none.
 */
static bool set_num_interop_threads(int64_t num) {
    TRY(check_thread_count("set_num_interop_threads", num));
    interop_threads = (int)num;
    return true;
}

/* def set_flush_denormal(bool mode) -> bool
 *   Makes the CPU treat subnormal numbers as zero, or stop, for the calling thread's operators.
 *   Returns whether the processor can.
 */
static PyObject *set_flush_denormal(bool mode) {
    return PyBool_FromLong(cpu_flush_denormals(mode));
}

/* def _get_cpu_capability() -> str
 *   module: _C
 */
static PyObject *get_cpu_capability(void) {
    static const char *const names[ISA_COUNT] = {"DEFAULT", "AVX2", "AVX512"};
    return PyUnicode_FromString(names[cpu_isa]);
}

/* def _allow_onednn(bool? allowed=None) -> bool
 *   Sets it, if it is given, and says whether kernels may use oneDNN.
 *   module: _C
 */
static PyObject *allow_onednn(OptionalInt allowed) {
    if (allowed.given)
        onednn_allowed = allowed.value;
    return PyBool_FromLong(onednn_allowed);
}

/* def _build_info() -> dict[str, str]
 *   Versions of the compiler, OpenMP and the libraries, which it opens. An absent one's is empty.
 *   module: _C
 */
static PyObject *build_info(void) {
#ifdef __clang__
    const char *compiler = "Clang " __clang_version__;
#else
    const char *compiler = "GCC " __VERSION__;
#endif
    return Py_BuildValue("{ss sN ss ss}", "compiler", compiler, "OpenMP",
                         PyUnicode_FromFormat("%d", _OPENMP), "oneDNN", onednn_version().text,
                         "OpenBLAS", openblas_version().text);
}

#include "generated/bindings/machine.inc"
