// The allocators' controls and statistics.
#include "generated/bindings/cuda/memory.h"

#include "bindings/cuda/runtime.h"
#include "bindings/parser.h"
#include "cuda/blocks.h"
#include "cuda/memory.h"
#include "cuda/pinned.h"

/* def memory_statistics(int index) -> dict[str, Any]
 *   module: cuda
 */
static PyObject *memory_statistics(int64_t index) {
#define STATISTIC_NAME(name, text) text,
    static const char *const names[] = {MEMORY_STATISTICS(STATISTIC_NAME)};
    static const char *const pools[] = {"small_pool", "large_pool", "all"};
    MemoryStatistics now = cuda_statistics[TRY(device_at(index))->index];
    OWNED PyObject *result =
        TRY(Py_BuildValue("{sl sl}", "num_alloc_retries", now.retries, "num_ooms", now.failures));
    for (int which = 0; which < STAT_COUNT; which++) {
        OWNED PyObject *by_pool = TRY(PyDict_New());
        for (int pool = 0; pool <= ALL_BLOCKS; pool++) {
            const Counter *counter = &now.counters[which][pool];
            OWNED PyObject *numbers = TRY(
                Py_BuildValue("{sl sl sl sl}", "current", counter->current, "peak", counter->peak,
                              "allocated", counter->allocated, "freed", counter->freed));
            TRY_INT(PyDict_SetItemString(by_pool, pools[pool], numbers));
        }
        TRY_INT(PyDict_SetItemString(result, names[which], by_pool));
    }
    return Py_NewRef(result);
}

/* def reset_statistics(int index, bool peaks) -> None
 *   Resets the peaks, or else the running totals.
 *   module: cuda
 */
static bool reset_statistics(int64_t index, bool peaks) {
    MemoryStatistics *statistics = &cuda_statistics[TRY(device_at(index))->index];
    for (int which = 0; which < STAT_COUNT; which++) {
        for (int pool = 0; pool <= ALL_BLOCKS; pool++) {
            Counter *counter = &statistics->counters[which][pool];
            if (peaks)
                counter->peak = counter->current;
            else
                counter->allocated = counter->freed = 0;
        }
    }
    if (!peaks)
        statistics->retries = statistics->failures = 0;
    return true;
}

/* def free_and_total(int index) -> tuple[int, int]
 *   module: cuda
 */
static PyObject *free_and_total(int64_t index) {
    size_t spare, total;
    TRY_OK(cuda_enter(TRY(device_at(index))->index));
    TRY_DRIVER(driver.cuMemGetInfo_v2(&spare, &total));
    return Py_BuildValue("kk", spare, total);
}

/* def empty_cache() -> None
 *   module: cuda
 */
static bool empty_cache(void) {
    for (int index = 0; cuda_is_live() && index < cuda_device_count(); index++)
        TRY_OK(cuda_empty_cache(index));
    return true;
}

/* def empty_host_cache() -> None
 *   Frees the pinned blocks that no tensor uses.
 *   module: cuda
 */
static bool empty_host_cache(void) {
    TRY_OK(pinned_empty_cache());
    return true;
}

/* def get_memory_fraction(int index) -> float
 *   module: cuda
 */
static PyObject *get_memory_fraction(int64_t index) {
    return PyFloat_FromDouble(cuda_memory_fraction(TRY(device_at(index))->index));
}

/* def set_memory_fraction(int index, float fraction) -> None
 *   module: cuda
 */
static bool set_memory_fraction(int64_t index, double fraction) {
    if (!(fraction >= 0 && fraction <= 1))
        return fail(PyExc_ValueError, "Invalid fraction value: %g. Allowed range: 0~1", fraction);
    cuda_set_memory_fraction(TRY(device_at(index))->index, fraction);
    return true;
}

/* def record_stream(Tensor self, object s) -> None
 *   Keeps the memory from being reused until the stream has done what it was given before the free.
 *   forms: method
 */
static bool record_stream(Tensor *self, PyObject *stream) {
    OWNED PyObject *attribute = PyObject_GetAttrString(stream, "stream_id");
    int64_t id;
    if (!attribute || match_int(attribute, &id) != MATCH_YES) {
        PyErr_Clear();
        return fail(PyExc_TypeError, "record_stream(): argument 's' must be a Stream, not %s",
                    class_name(stream));
    }
    if (self->device.type != DEVICE_CUDA)
        return fail(PyExc_NotImplementedError, "record_stream needs a CUDA tensor, not one on %s",
                    device_text(self->device).text);
    TRY(settle_storage(self->storage, false));
    TRY_OK(cuda_record_stream(storage_data(self->storage), TRY(stream_with_id(id))));
    return true;
}

#include "generated/bindings/cuda/memory.inc"
