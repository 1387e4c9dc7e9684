// Streams, the order between them, and waiting for a device.
#pragma once

#include "cuda/context.h"

enum { CUDA_PRIORITIES = 4 };

// Set by the bindings. Other Python threads run between `pause` and `resume`.
typedef struct {
    Status (*announce)(void); // serves set_sync_debug_mode
    void *(*pause)(void);
    void (*resume)(void *paused);
} WaitHooks;

extern WaitHooks cuda_wait_hooks;

// Hands out the streams of a fixed set in turn. The priority is clamped to what the device has.
Status cuda_side_stream(int index, int priority, Stream **stream);

// The Stream for a handle that another library may have made, and must keep alive.
Status cuda_foreign_stream(int index, CUstream handle, Stream **stream);

Stream *cuda_stream_by_id(int64_t id); // NULL if there is none

// Makes work queued on `later` from now on wait for what has been queued on `earlier`.
Status cuda_order(Stream *later, Stream *earlier);

// These block without the GIL, and then fail with the device's pending fault, if any.
Status cuda_wait_for_stream(Stream *stream);
Status cuda_wait_for_device(int index);
Status cuda_wait_for_event(CUevent event, int index);

// Fails if the host may not wait for this stream now. Its device is entered afterwards.
Status cuda_check_may_wait(Stream *stream);

// Lets go of the GIL until the end of the scope, in which only the driver may be called.
#define CUDA_WITHOUT_GIL                                                                           \
    __attribute__((cleanup(cuda_resume), unused)) void *paused_ = cuda_wait_hooks.pause()

static inline void cuda_resume(void **paused) { cuda_wait_hooks.resume(*paused); }
