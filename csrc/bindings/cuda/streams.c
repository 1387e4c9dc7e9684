// Streams, which Python knows by their ids, and events, which it holds in capsules.
#include "generated/bindings/cuda/streams.h"

#include "bindings/cuda/runtime.h"
#include "cuda/graphs.h"
#include "cuda/streams.h"

Stream *stream_with_id(int64_t id) {
    TRY_OK(cuda_init());
    Stream *stream = cuda_stream_by_id(id);
    return stream ? stream : fail(PyExc_ValueError, "no CUDA stream has the id %ld", id);
}

static Stream *enter_stream(int64_t id) {
    Stream *stream = TRY(stream_with_id(id));
    TRY_OK(cuda_enter(stream->device));
    return stream;
}

/* def describe_stream(int id) -> tuple[int, int, int]
 *   Its device, handle and priority.
 *   module: cuda
 */
static PyObject *describe_stream(int64_t id) {
    const Stream *stream = TRY(stream_with_id(id));
    return Py_BuildValue("iNi", stream->device, PyLong_FromVoidPtr(stream->handle),
                         stream->priority);
}

/* def side_stream(int index, int priority) -> int
 *   module: cuda
 */
static PyObject *side_stream(int64_t index, int64_t priority) {
    Stream *stream;
    TRY_OK(cuda_side_stream(TRY(device_at(index))->index,
                            (int)max_int(min_int(priority, 0), INT16_MIN), &stream));
    return PyLong_FromLong(stream->id);
}

/* def foreign_stream(int index, int handle) -> int
 *   module: cuda
 */
static PyObject *foreign_stream(int64_t index, int64_t handle) {
    Stream *stream;
    TRY_OK(cuda_foreign_stream(TRY(device_at(index))->index, (CUstream)handle, &stream));
    return PyLong_FromLong(stream->id);
}

/* def priority_range() -> tuple[int, int]
 *   module: cuda
 */
static PyObject *priority_range(void) {
    int least, greatest;
    TRY_OK(cuda_enter(-1));
    TRY_DRIVER(driver.cuCtxGetStreamPriorityRange(&least, &greatest));
    return Py_BuildValue("ii", least, (int)max_int(greatest, 1 - CUDA_PRIORITIES));
}

/* def current_stream(int index) -> int
 *   module: cuda
 */
static PyObject *current_stream(int64_t index) {
    return PyLong_FromLong(cuda_current_stream(TRY(device_at(index))->index)->id);
}

/* def select_stream(int id) -> None
 *   Makes it current on its device, and that device the current one.
 *   module: cuda
 */
static bool select_stream(int64_t id) {
    Stream *stream = TRY(enter_stream(id));
    cuda_thread.selected = stream->device;
    cuda_thread.streams[stream->device] = stream;
    return true;
}

static PyObject *is_complete(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        return fail_status(cuda_error(result, call), NULL);
    return PyBool_FromLong(result == CUDA_SUCCESS);
}

/* def query_stream(int id) -> bool
 *   module: cuda
 */
static PyObject *query_stream(int64_t id) {
    const Stream *stream = TRY(enter_stream(id));
    return is_complete(driver.cuStreamQuery(stream->handle), "cuStreamQuery");
}

/* def wait_for_stream(int id) -> None
 *   module: cuda
 */
static bool wait_for_stream(int64_t id) {
    TRY_OK(cuda_wait_for_stream(TRY(stream_with_id(id))));
    return true;
}

/* def order_streams(int later, int earlier) -> None
 *   module: cuda
 */
static bool order_streams(int64_t later, int64_t earlier) {
    TRY_OK(cuda_order(TRY(stream_with_id(later)), TRY(stream_with_id(earlier))));
    return true;
}

/* def is_capturing(int id) -> bool
 *   module: cuda
 */
static PyObject *is_capturing(int64_t id) {
    return PyBool_FromLong(cuda_capture_on(TRY(stream_with_id(id))) != NULL);
}

// An event's capsule has its device as the context.
static const char EVENT[] = "mytorch.cuda.Event";

static int device_of(PyObject *capsule) {
    return ((const CudaDevice *)PyCapsule_GetContext(capsule))->index;
}

static CUevent enter_event(PyObject *capsule) {
    CUevent event = TRY(PyCapsule_GetPointer(capsule, EVENT));
    TRY_OK(cuda_enter(device_of(capsule)));
    return event;
}

static void destroy_event(PyObject *capsule) {
    CUDA_KEEP_ENTERED;
    if (cuda_is_live() && cuda_enter(device_of(capsule)) == STATUS_OK)
        driver.cuEventDestroy_v2(PyCapsule_GetPointer(capsule, EVENT)); // nobody to report to
}

/* def new_event(int index, bool timing, bool blocking) -> tuple[Any, int]
 *   The capsule and the handle.
 *   module: cuda
 */
static PyObject *new_event(int64_t index, bool timing, bool blocking) {
    CudaDevice *device = TRY(device_at(index));
    unsigned flags =
        (timing ? 0 : CU_EVENT_DISABLE_TIMING) | (blocking ? CU_EVENT_BLOCKING_SYNC : 0);
    CUevent event;
    TRY_OK(cuda_enter(device->index));
    TRY_DRIVER(driver.cuEventCreate(&event, flags));
    PyObject *capsule = PyCapsule_New(event, EVENT, destroy_event);
    if (!capsule) {
        TRY_DRIVER(driver.cuEventDestroy_v2(event));
        return NULL;
    }
    PyCapsule_SetContext(capsule, device);
    return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(event));
}

/* def record_event(object event, int stream, bool external) -> None
 *   module: cuda
 */
static bool record_event(PyObject *capsule, int64_t id, bool external) {
    CUevent event = TRY(enter_event(capsule));
    const Stream *stream = TRY(enter_stream(id));
    if (stream->device != device_of(capsule))
        return fail(PyExc_RuntimeError,
                    "Event device %d does not match recording stream's device %d",
                    device_of(capsule), stream->device);
    // The driver accepts the flag only during a capture.
    unsigned flags = external && cuda_capture_on(stream) ? CU_EVENT_RECORD_EXTERNAL : 0;
    TRY_DRIVER(driver.cuEventRecordWithFlags(event, stream->handle, flags));
    return true;
}

/* def order_after_event(object event, int stream, bool external) -> None
 *   module: cuda
 */
static bool order_after_event(PyObject *capsule, int64_t id, bool external) {
    CUevent event = TRY(enter_event(capsule));
    const Stream *stream = TRY(enter_stream(id));
    unsigned flags = external && cuda_capture_on(stream) ? CU_EVENT_WAIT_EXTERNAL : 0;
    TRY_DRIVER(driver.cuStreamWaitEvent(stream->handle, event, flags));
    return true;
}

/* def query_event(object event) -> bool
 *   module: cuda
 */
static PyObject *query_event(PyObject *capsule) {
    CUevent event = TRY(enter_event(capsule));
    return is_complete(driver.cuEventQuery(event), "cuEventQuery");
}

/* def wait_for_event(object event) -> None
 *   module: cuda
 */
static bool wait_for_event(PyObject *capsule) {
    CUevent event = TRY(enter_event(capsule));
    TRY_OK(cuda_wait_for_event(event, device_of(capsule)));
    return true;
}

/* def elapsed_time(object start, object end) -> float
 *   module: cuda
 */
static PyObject *elapsed_time(PyObject *start, PyObject *end) {
    CUevent last = TRY(enter_event(end)), first = TRY(enter_event(start));
    float milliseconds;
    TRY_DRIVER(driver.cuEventElapsedTime_v2(&milliseconds, first, last));
    return PyFloat_FromDouble(milliseconds);
}

#include "generated/bindings/cuda/streams.inc"
