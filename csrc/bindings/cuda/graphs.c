// Captured graphs, which Python holds in capsules.
#include "generated/bindings/cuda/graphs.h"

#include "bindings/cuda/runtime.h"
#include "cuda/graphs.h"

static const char GRAPH[] = "mytorch.cuda.CUDAGraph";

static CudaCapture *graph_in(PyObject *capsule) { return PyCapsule_GetPointer(capsule, GRAPH); }
static void destroy_graph(PyObject *capsule) { cuda_graph_destroy(graph_in(capsule)); }

/* def new_pool() -> int
 *   module: cuda
 */
static PyObject *new_pool(void) { return PyLong_FromLongLong(cuda_new_pool()); }

/* def begin_capture(int pool, str mode) -> Any
 *   module: cuda
 */
static PyObject *begin_capture(int64_t pool, const char *mode_name) {
    static const CUstreamCaptureMode modes[] = {CU_STREAM_CAPTURE_MODE_GLOBAL,
                                                CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                                CU_STREAM_CAPTURE_MODE_RELAXED};
    int mode = TRY_INT(choose("capture_begin", "capture_error_mode", mode_name,
                              "global|thread_local|relaxed", PyExc_RuntimeError));
    CudaCapture *capture;
    TRY_OK(cuda_graph_begin(pool, modes[mode], &capture));
    PyObject *capsule = PyCapsule_New(capture, GRAPH, destroy_graph);
    if (!capsule)
        cuda_graph_destroy(capture);
    return capsule;
}

/* def end_capture(object graph) -> int
 *   The number of nodes.
 *   module: cuda
 */
static PyObject *end_capture(PyObject *capsule) {
    size_t node_count;
    TRY_OK(cuda_graph_end(TRY(graph_in(capsule)), &node_count));
    return PyLong_FromSize_t(node_count);
}

/* def instantiate_graph(object graph) -> None
 *   module: cuda
 */
static bool instantiate_graph(PyObject *capsule) {
    TRY_OK(cuda_graph_instantiate(TRY(graph_in(capsule))));
    return true;
}

/* def replay_graph(object graph) -> None
 *   module: cuda
 */
static bool replay_graph(PyObject *capsule) {
    TRY_OK(cuda_graph_replay(TRY(graph_in(capsule))));
    return true;
}

/* def graph_handles(object graph) -> tuple[int, int]
 *   Those of the graph and of its executable form, or 0.
 *   module: cuda
 */
static PyObject *graph_handles(PyObject *capsule) {
    const CudaCapture *capture = TRY(graph_in(capsule));
    return Py_BuildValue("NN", PyLong_FromVoidPtr(capture->graph),
                         PyLong_FromVoidPtr(capture->executable));
}

/* def dump_graph(object graph, str path) -> None
 *   module: cuda
 */
static bool dump_graph(PyObject *capsule, const char *path) {
    const CudaCapture *capture = TRY(graph_in(capsule));
    TRY_OK(cuda_enter(capture->stream->device));
    TRY_DRIVER(driver.cuGraphDebugDotPrint(capture->graph, path, CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE));
    return true;
}

#include "generated/bindings/cuda/graphs.inc"
