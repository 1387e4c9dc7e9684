// The driver, the devices and their primary contexts. All CUDA host code runs under the GIL, which
// guards every table in csrc/cuda; only waiting (cuda/streams.h) lets it go.
#pragma once

#include "core/device.h"
#include "cuda/api/driver.h"
#include "cuda/library.h"

enum { CUDA_MAX_DEVICES = 64 };

typedef FUNCTION_TABLE(DRIVER_FUNCTIONS) Driver;
extern Driver driver; // usable once cuda_init or cuda_enter has succeeded

// Returns from the enclosing function, with a Status, unless the driver's call succeeded.
#define TRY_CUDA(call)                                                                             \
    do {                                                                                           \
        CUresult result_ = (call);                                                                 \
        if (UNLIKELY(result_ != CUDA_SUCCESS))                                                     \
            return cuda_error(result_, #call);                                                     \
    } while (0)

COLD Status cuda_error(CUresult result, const char *call);

static inline CUdeviceptr device_address(const void *data) { return (uintptr_t)data; }

// Streams are never destroyed, so a pointer to one stays good.
typedef struct Stream {
    CUstream handle; // NULL for the device's default stream
    int device, priority;
    int id; // unique in the process
} Stream;

typedef struct {
    int index, major, minor, multiprocessors;
    size_t total_memory;
    CUdevice handle;
    CUcontext context; // NULL until the device is first entered
    Stream default_stream;
    struct Fault *fault;    // in host memory that the device can write,
    CUdeviceptr fault_slot; // at this address
} CudaDevice;

extern CudaDevice cuda_devices[CUDA_MAX_DEVICES];

// What belongs to a thread. All zero is the state of a new one.
typedef struct {
    CudaDevice *entered;
    int selected;                      // the device that plain "cuda" means
    Stream *streams[CUDA_MAX_DEVICES]; // the current ones; NULL for the default
} CudaThread;

extern _Thread_local CudaThread cuda_thread;

// Loads the driver and describes the devices, without making a context. Repeated calls are cheap.
Status cuda_init(void);
int cuda_device_count(void); // 0 where cuda_init fails

// Whether the driver has been started by this very process, not by the one that it was forked from.
bool cuda_is_live(void);
bool cuda_is_forked(void);

// Checks the index, and replaces -1 with the selected device's.
Status cuda_resolve(int *index);

// Makes the device's context current on this thread. Call it before any work on the device.
Status cuda_enter(int index);

static inline Stream *cuda_current_stream(int index) {
    Stream *stream = cuda_thread.streams[index];
    return stream ? stream : &cuda_devices[index].default_stream;
}

// The device that was entered last, and this thread's current stream on it.
static inline const CudaDevice *cuda_device(void) { return cuda_thread.entered; }
static inline CUstream cuda_stream(void) {
    return cuda_current_stream(cuda_thread.entered->index)->handle;
}

// At the end of the scope, enters again the device that is entered now.
#define CUDA_KEEP_ENTERED                                                                          \
    __attribute__((cleanup(cuda_reenter), unused)) CudaDevice *entered_ = cuda_thread.entered
void cuda_reenter(CudaDevice **device);

// Until the end of the scope this thread may allocate or load code although a graph is being
// captured, which would otherwise spoil the capture.
#define CUDA_BESIDE_CAPTURE                                                                        \
    __attribute__((cleanup(cuda_restore_capture_mode), unused)) CUstreamCaptureMode mode_ =        \
        cuda_relax_capture_mode()
CUstreamCaptureMode cuda_relax_capture_mode(void);
void cuda_restore_capture_mode(CUstreamCaptureMode *mode);
