#include "cuda/context.h"

#include <pthread.h>

#include "cuda/faults.h"

enum { OLDEST_DRIVER = 13000 };

Driver driver;
CudaDevice cuda_devices[CUDA_MAX_DEVICES];
_Thread_local CudaThread cuda_thread;

static Library library =
    LIBRARY("The NVIDIA driver", "libcuda.so.1", driver, DRIVER_FUNCTIONS, .is_driver = true);
static enum { UNSTARTED, LIVE, FORKED } state;
static int device_count;

Status cuda_error(CUresult result, const char *call) {
    const char *name, *meaning;
    if (driver.cuGetErrorName(result, &name) != CUDA_SUCCESS)
        name = "unknown code";
    if (driver.cuGetErrorString(result, &meaning) != CUDA_SUCCESS)
        meaning = "unknown error";
    const char *function = strstr(call, "driver.") ? strchr(call, '.') + 1 : call;
    return kernel_error(result == CUDA_ERROR_OUT_OF_MEMORY ? STATUS_OUT_OF_MEMORY
                                                           : STATUS_ACCELERATOR_ERROR,
                        "CUDA error: %s (%s, %d, from %.*s)", meaning, name, result,
                        (int)strcspn(function, "("), function);
}

static Status describe_device(CudaDevice *device, int index) {
    *device = (CudaDevice){.index = index, .default_stream = {.device = index, .id = index}};
    TRY_CUDA(driver.cuDeviceGet(&device->handle, index));
    TRY_CUDA(driver.cuDeviceTotalMem_v2(&device->total_memory, device->handle));
    TRY_CUDA(driver.cuDeviceGetAttribute(
        &device->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device->handle));
    TRY_CUDA(driver.cuDeviceGetAttribute(
        &device->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device->handle));
    TRY_CUDA(driver.cuDeviceGetAttribute(&device->multiprocessors,
                                         CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device->handle));
    return STATUS_OK;
}

static void mark_forked(void) { state = FORKED; }

static COLD Status start(void) {
    if (state == FORKED)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "Cannot re-initialize CUDA in forked subprocess. To use CUDA with "
                            "multiprocessing, you must use the 'spawn' start method");
    TRY_STATUS(library_open(&library));
    int version, count = 0;
    TRY_CUDA(driver.cuDriverGetVersion(&version));
    if (version < OLDEST_DRIVER)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "The NVIDIA driver on your system is too old: it supports CUDA %d.%d, "
                            "and mytorch needs CUDA 13 (driver 580 or later)",
                            version / 1000, version % 1000 / 10);
    CUresult result = driver.cuInit(0);
    if (result == CUDA_SUCCESS)
        TRY_CUDA(driver.cuDeviceGetCount(&count));
    else if (result != CUDA_ERROR_NO_DEVICE)
        return cuda_error(result, "cuInit");
    if (count == 0)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "No CUDA GPUs are available: the driver found none, or "
                            "CUDA_VISIBLE_DEVICES hides them");
    count = (int)min_int(count, CUDA_MAX_DEVICES);
    for (int index = 0; index < count; index++)
        TRY_STATUS(describe_device(&cuda_devices[index], index));
    if (pthread_atfork(NULL, NULL, mark_forked) != 0)
        return out_of_memory(sizeof(void *));
    device_count = count;
    state = LIVE;
    return STATUS_OK;
}

Status cuda_init(void) { return LIKELY(state == LIVE) ? STATUS_OK : start(); }

int cuda_device_count(void) {
    static bool tried; // programs ask often, and a search for a missing library is slow
    if (state == UNSTARTED && !tried)
        start();
    tried = true;
    return device_count;
}

bool cuda_is_live(void) { return state == LIVE; }
bool cuda_is_forked(void) { return state == FORKED; }

Status cuda_resolve(int *index) {
    TRY_STATUS(cuda_init());
    if (*index < 0)
        *index = cuda_thread.selected;
    if (UNLIKELY(*index >= device_count))
        return kernel_error(STATUS_ACCELERATOR_ERROR,
                            "CUDA error: invalid device ordinal: there is no cuda:%d, as the "
                            "number of visible GPUs is %d",
                            *index, device_count);
    return STATUS_OK;
}

static COLD Status open_device(CudaDevice *device) {
    CUDA_BESIDE_CAPTURE;
    CUcontext context;
    TRY_CUDA(driver.cuDevicePrimaryCtxRetain(&context, device->handle));
    TRY_CUDA(driver.cuCtxSetCurrent(context));
    TRY_STATUS(cuda_make_fault_record(device));
    device->context = context;
    return STATUS_OK;
}

Status cuda_enter(int index) {
    TRY_STATUS(cuda_resolve(&index));
    CudaDevice *device = &cuda_devices[index];
    if (UNLIKELY(!device->context))
        TRY_STATUS(open_device(device));
    // Ask the driver each time: another library on this thread may have changed the context.
    CUcontext current;
    TRY_CUDA(driver.cuCtxGetCurrent(&current));
    if (UNLIKELY(current != device->context))
        TRY_CUDA(driver.cuCtxSetCurrent(device->context));
    cuda_thread.entered = device;
    return STATUS_OK;
}

// A failure here means that the driver is gone, which the next call reports.
void cuda_reenter(CudaDevice **device) {
    if (*device && *device != cuda_thread.entered && state == LIVE &&
        driver.cuCtxSetCurrent((*device)->context) == CUDA_SUCCESS)
        cuda_thread.entered = *device;
}

CUstreamCaptureMode cuda_relax_capture_mode(void) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool exchanged = driver.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    return exchanged ? mode : CU_STREAM_CAPTURE_MODE_RELAXED;
}

void cuda_restore_capture_mode(CUstreamCaptureMode *mode) {
    if (*mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        driver.cuThreadExchangeStreamCaptureMode(mode); // it has just accepted the same call
}
