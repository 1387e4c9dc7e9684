#include "tensor/launch.h"

#include "cpu/threads.h"
#include "cuda/context.h"
#include "cuda/numbers.h"
#include "tensor/deferral.h"

// Below this many elements a kernel ends sooner than another thread could make use of the GIL.
enum { LARGE_WORK = 1 << 15 };

// An error names the operator that the user called, where that is known, and not its kernel.
static COLD const char *culprit(const char *kernel) {
    return thread_state.primitive ? thread_state.primitive : kernel;
}

// A 0-d CPU tensor that is only read goes with any device, like a Python number.
static bool find_device(const char *name, const LaunchGroup *groups, int count, Device *device,
                        int64_t *total) {
    *device = NO_DEVICE;
    for (const LaunchGroup *group = groups; group < groups + count; group++) {
        *total += group->tensors.count;
        for (int64_t i = 0; i < group->tensors.count; i++) {
            const Tensor *t = group->tensors.items[i];
            if (!t || (t->ndim == 0 && t->device.type == DEVICE_CPU && !group->written))
                continue;
            if (device->type && !same_device(*device, t->device))
                return fail(PyExc_RuntimeError,
                            "%s: Expected all tensors to be on the same device, but found at least "
                            "two devices, %s and %s!",
                            culprit(name), device_text(*device).text, device_text(t->device).text);
            *device = t->device;
        }
    }
    *device = device_or(*device, CPU_DEVICE);
    return true;
}

static inline bool describe(Array *array, Tensor *t, bool written, const char *name) {
    if (UNLIKELY(t->conj || t->neg))
        return fail(PyExc_RuntimeError,
                    "%s: a tensor has a pending conjugation or negation; call "
                    "resolve_conj().resolve_neg() first",
                    culprit(name));
    if (written && !t->contiguous && strides_repeat(shape_of(t), t->strides))
        return fail(
            PyExc_RuntimeError,
            "%s: unsupported operation: more than one element of the written-to tensor (shape %s, "
            "strides %s) refers to a "
            "single memory location. Please clone() the tensor before performing the operation.",
            culprit(name), SHAPE_TEXT(t), INTS_TEXT(strides_of(t)));
    array->data = TRY(written ? tensor_mutable_data(t) : tensor_data(t));
    array->dtype = t->dtype;
    array->contiguous = t->contiguous;
    array->on_host = false;
    array->ndim = t->ndim;
    array->numel = t->numel;
    copy_ints(array->sizes, t->sizes, t->ndim);
    copy_ints(array->strides, t->strides, t->ndim);
    return true;
}

static void free_lists(Launch *launch) {
    if (launch->arrays != launch->inline_arrays)
        PyMem_Free(launch->arrays);
}

// A CUDA kernel only queues work, so it keeps the GIL and needs no pins. `pinned` comes to hold the
// device's copies of CPU numbers instead.
static Status enter_cuda(Launch *launch, Device device, int64_t total, int traits) {
    TRY_STATUS(cuda_enter(device.index));
    Storage **source = launch->pinned;
    for (Array *array = launch->arrays; array < launch->arrays + total; array++) {
        if (!array->dtype || (*source++)->device.type != DEVICE_CPU)
            continue;
        array->on_host = true;
        if (traits & KERNEL_HOST_AWARE)
            continue;
        Storage *copy = storage_new(dtype_size(array->dtype), device);
        if (!copy)
            return latest_status();
        copy->pins++;
        launch->pinned[launch->pinned_count++] = copy;
        TRY_STATUS(cuda_send_number(array, storage_data(copy)));
    }
    return STATUS_OK;
}

LaunchState launch_begin(Launch *launch, const char *name, const LaunchGroup *groups, int count,
                         int traits) {
    Device device;
    int64_t total = 0, storages = 0;
    if (!find_device(name, groups, count, &device, &total))
        return LAUNCH_FAILED;
    if (device.type == DEVICE_META)
        return LAUNCH_SKIPPED;
    if (UNLIKELY(!(traits & (device.type == DEVICE_CPU ? KERNEL_ON_CPU : KERNEL_ON_CUDA)))) {
        set_error(PyExc_NotImplementedError, "%s: there is no kernel '%s' for the device %s",
                  culprit(name), name, device_text(device).text);
        return LAUNCH_FAILED;
    }
    if (UNLIKELY(thread_state.rehearsing))
        return rehearse_launch(groups, count, traits) ? LAUNCH_SKIPPED : LAUNCH_FAILED;
    launch->device = device.type;
    launch->arrays = launch->inline_arrays;
    launch->pinned = launch->inline_pinned;
    if (total > LAUNCH_INLINE_OPERANDS) {
        if (!(launch->arrays = PyMem_Malloc(total * (sizeof(Array) + sizeof(Storage *))))) {
            PyErr_NoMemory();
            return LAUNCH_FAILED;
        }
        launch->pinned = (Storage **)(launch->arrays + total);
    }

    Array *array = launch->arrays;
    int64_t work = 0;
    for (const LaunchGroup *group = groups; group < groups + count; group++) {
        for (int64_t i = 0; i < group->tensors.count; i++, array++) {
            Tensor *t = group->tensors.items[i];
            if (!t) {
                array_init(array, NULL, DTYPE_NONE, INTS(0), NULL);
                continue;
            }
            if (!describe(array, t, group->written, name)) {
                free_lists(launch);
                return LAUNCH_FAILED;
            }
            work += min_int(t->numel, LARGE_WORK);
            launch->pinned[storages++] = t->storage;
        }
    }

    launch->pinned_count = 0;
    launch->suspended = NULL;
    if (device.type == DEVICE_CUDA) {
        Status status = enter_cuda(launch, device, total, traits);
        if (status == STATUS_OK)
            return LAUNCH_READY;
        launch_end(launch, name, status);
        return LAUNCH_FAILED;
    }
    if (work >= LARGE_WORK && !(traits & KERNEL_EXCLUSIVE) && !thread_state.keep_gil) {
        launch->pinned_count = storages;
        for (int64_t i = 0; i < storages; i++)
            storage_retain(launch->pinned[i])->pins++;
        background_work_begin();
        launch->suspended = PyEval_SaveThread();
    }
    return LAUNCH_READY;
}

bool launch_end(Launch *launch, const char *name, Status status) {
    if (launch->suspended) {
        background_work_end();
        PyEval_RestoreThread(launch->suspended);
    }
    for (int64_t i = 0; i < launch->pinned_count; i++) {
        launch->pinned[i]->pins--;
        storage_release(launch->pinned[i]);
    }
    free_lists(launch);
    return LIKELY(status == STATUS_OK) || fail_status(status, culprit(name));
}
