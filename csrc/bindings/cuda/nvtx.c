// Marks and ranges for NVIDIA's profilers.
#include "generated/bindings/cuda/nvtx.h"

#include "cuda/api/nvtx.h"
#include "cuda/library.h"

static FUNCTION_TABLE(NVTX_FUNCTIONS) nvtx;
static Library library = LIBRARY("NVTX", "libnvtx3interop.so.1", nvtx, NVTX_FUNCTIONS);
static _Thread_local int depth;

// A profiler announces itself by this variable. Without one nobody listens, and annotated programs
// run without the library or a GPU.
static bool connect_profiler(void) {
    if (!library.opened && getenv("NVTX_INJECTION64_PATH"))
        TRY_OK(library_open(&library));
    return true;
}

/* def nvtx_mark(str msg) -> None
 *   module: cuda
 */
static bool nvtx_mark(const char *message) {
    TRY(connect_profiler());
    if (library.opened)
        nvtx.nvtxMarkA(message);
    return true;
}

/* def nvtx_push(str msg) -> int
 *   module: cuda
 */
static PyObject *nvtx_push(const char *message) {
    TRY(connect_profiler());
    if (library.opened)
        nvtx.nvtxRangePushA(message);
    return PyLong_FromLong(depth++);
}

/* def nvtx_pop() -> int
 *   module: cuda
 */
static PyObject *nvtx_pop(void) {
    if (library.opened)
        nvtx.nvtxRangePop();
    return PyLong_FromLong(depth ? --depth : -1);
}

/* def nvtx_start(str msg) -> int
 *   module: cuda
 */
static PyObject *nvtx_start(const char *message) {
    TRY(connect_profiler());
    return PyLong_FromLongLong(library.opened ? (int64_t)nvtx.nvtxRangeStartA(message) : 0);
}

/* def nvtx_end(int range_id) -> None
 *   module: cuda
 */
static bool nvtx_end(int64_t id) {
    if (library.opened)
        nvtx.nvtxRangeEnd((nvtxRangeId_t)id);
    return true;
}

#include "generated/bindings/cuda/nvtx.inc"
