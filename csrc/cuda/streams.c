#include "cuda/streams.h"

#include <stdlib.h>

#include "cuda/faults.h"
#include "cuda/graphs.h"

enum { STREAMS_PER_PRIORITY = 32 };

WaitHooks cuda_wait_hooks;

static struct {
    Stream *side[CUDA_PRIORITIES][STREAMS_PER_PRIORITY];
    unsigned turn[CUDA_PRIORITIES];
    CUevent marker; // a wait concerns the record made just before it, so one event serves them all
} devices[CUDA_MAX_DEVICES];

// All but the default streams, whose ids come first.
static Stream **known;
static int known_count;

static Status remember(int index, CUstream handle, int priority, Stream **stream) {
    size_t bytes = (known_count + 1) * sizeof(Stream *);
    Stream **grown = realloc(known, bytes);
    if (grown)
        known = grown;
    if (!grown || !(*stream = malloc(sizeof(Stream))))
        return out_of_memory((int64_t)bytes);
    **stream = (Stream){handle, index, priority, CUDA_MAX_DEVICES + known_count};
    known[known_count++] = *stream;
    return STATUS_OK;
}

Status cuda_side_stream(int index, int priority, Stream **stream) {
    TRY_STATUS(cuda_enter(index));
    index = cuda_device()->index;
    int least, greatest; // a greater priority is a lower number
    TRY_CUDA(driver.cuCtxGetStreamPriorityRange(&least, &greatest));
    int level =
        (int)max_int(0, min_int(-(int64_t)priority, min_int(-greatest, CUDA_PRIORITIES - 1)));
    Stream **slot =
        &devices[index].side[level][devices[index].turn[level]++ % STREAMS_PER_PRIORITY];
    if (!*slot) {
        CUstream handle;
        TRY_CUDA(driver.cuStreamCreateWithPriority(&handle, CU_STREAM_NON_BLOCKING, -level));
        TRY_STATUS(remember(index, handle, -level, slot));
    }
    *stream = *slot;
    return STATUS_OK;
}

Status cuda_foreign_stream(int index, CUstream handle, Stream **stream) {
    TRY_STATUS(cuda_enter(index));
    index = cuda_device()->index;
    *stream = handle ? NULL : &cuda_devices[index].default_stream;
    for (int i = 0; i < known_count && !*stream; i++)
        if (known[i]->handle == handle && known[i]->device == index)
            *stream = known[i];
    if (*stream)
        return STATUS_OK;
    int priority;
    TRY_CUDA(driver.cuStreamGetPriority(handle, &priority));
    return remember(index, handle, priority, stream);
}

Stream *cuda_stream_by_id(int64_t id) {
    if (id >= CUDA_MAX_DEVICES)
        return id - CUDA_MAX_DEVICES < known_count ? known[id - CUDA_MAX_DEVICES] : NULL;
    return id >= 0 && id < cuda_device_count() ? &cuda_devices[id].default_stream : NULL;
}

Status cuda_order(Stream *later, Stream *earlier) {
    if (later == earlier)
        return STATUS_OK;
    CUDA_KEEP_ENTERED;
    CUevent *marker = &devices[earlier->device].marker;
    TRY_STATUS(cuda_enter(earlier->device));
    if (!*marker)
        TRY_CUDA(driver.cuEventCreate(marker, CU_EVENT_DISABLE_TIMING));
    TRY_CUDA(driver.cuEventRecord(*marker, earlier->handle));
    TRY_STATUS(cuda_enter(later->device)); // a NULL handle means the current context's stream
    TRY_CUDA(driver.cuStreamWaitEvent(later->handle, *marker, 0));
    return STATUS_OK;
}

// The driver would refuse too, but would spoil the capture and not say what to do.
static COLD Status refuse_wait(void) {
    return kernel_error(STATUS_ACCELERATOR_ERROR,
                        "CUDA error: operation not permitted when stream is capturing: captured "
                        "work has not run, so the host cannot wait for it or read its results "
                        "(as item(), cpu(), print and synchronize() do)");
}

Status cuda_check_may_wait(Stream *stream) {
    TRY_STATUS(cuda_wait_hooks.announce());
    TRY_STATUS(cuda_enter(stream->device));
    return cuda_capture_on(stream) ? refuse_wait() : STATUS_OK;
}

Status cuda_wait_for_stream(Stream *stream) {
    TRY_STATUS(cuda_check_may_wait(stream));
    {
        CUDA_WITHOUT_GIL;
        TRY_CUDA(driver.cuStreamSynchronize(stream->handle));
    }
    return cuda_check_faults(stream->device);
}

Status cuda_wait_for_device(int index) {
    TRY_STATUS(cuda_resolve(&index));
    TRY_STATUS(cuda_check_may_wait(cuda_current_stream(index)));
    {
        CUDA_WITHOUT_GIL;
        TRY_CUDA(driver.cuCtxSynchronize());
    }
    return cuda_check_faults(index);
}

Status cuda_wait_for_event(CUevent event, int index) {
    TRY_STATUS(cuda_enter(index));
    {
        CUDA_WITHOUT_GIL;
        TRY_CUDA(driver.cuEventSynchronize(event));
    }
    return cuda_check_faults(index);
}
