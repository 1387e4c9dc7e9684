#include "cuda/graphs.h"

#include <stdlib.h>

#include "cuda/memory.h"

struct ReplayHook {
    ReplayHook *next;
    Status (*before)(void *context);
    void (*release)(void *context);
    void *context;
    void (*ended)(void *context);
};

int cuda_captures_under_way;
static CudaCapture *graphs; // the newest first

static Status capture_id(const Stream *stream, cuuint64_t *id, CUstreamCaptureStatus *state) {
    CUDA_KEEP_ENTERED;
    TRY_STATUS(cuda_enter(stream->device));
    TRY_CUDA(driver.cuStreamGetCaptureInfo_v3(stream->handle, state, id, NULL, NULL, NULL, NULL));
    return STATUS_OK;
}

CudaCapture *cuda_find_capture(const Stream *stream) {
    for (CudaCapture *capture = graphs; capture; capture = capture->next)
        if (capture->capturing && capture->stream == stream)
            return capture;
    // A stream joins a capture by waiting for one of its events. The default stream cannot.
    cuuint64_t id = 0;
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!stream->handle || capture_id(stream, &id, &state) != STATUS_OK ||
        state != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return NULL;
    for (CudaCapture *capture = graphs; capture; capture = capture->next)
        if (capture->capturing && capture->id == id)
            return capture;
    return NULL;
}

Status cuda_on_replay(CudaCapture *capture, Status (*before)(void *context),
                      void (*release)(void *context), void *context) {
    ReplayHook *hook = malloc(sizeof(ReplayHook));
    if (!hook)
        return out_of_memory(sizeof(ReplayHook));
    *hook = (ReplayHook){capture->hooks, before, release, context, NULL};
    capture->hooks = hook;
    return STATUS_OK;
}

void cuda_on_capture_end(CudaCapture *capture, void (*ended)(void *context)) {
    capture->hooks->ended = ended;
}

void *cuda_replay_context(CudaCapture *capture, bool (*matches)(void *context, void *key),
                          void *key) {
    for (const ReplayHook *hook = capture->hooks; hook; hook = hook->next)
        if (hook->before && matches(hook->context, key))
            return hook->context;
    return NULL;
}

static void release_memory(void *data) {
    if (cuda_record_stream(data, cuda_current_stream(cuda_device()->index)) == STATUS_OK)
        cuda_free(data);
}

void *cuda_graph_memory(CudaCapture *capture, int64_t nbytes) {
    void *data = cuda_allocate_uncaptured(nbytes, capture->stream);
    if (!data || cuda_on_replay(capture, NULL, release_memory, data) == STATUS_OK)
        return data;
    cuda_free(data);
    return NULL;
}

int64_t cuda_new_pool(void) {
    static int64_t last;
    return ++last;
}

bool cuda_pool_has_graphs(int64_t pool) {
    for (const CudaCapture *capture = graphs; capture; capture = capture->next)
        if (capture->pool == pool)
            return true;
    return false;
}

Status cuda_graph_begin(int64_t pool, CUstreamCaptureMode mode, CudaCapture **result) {
    TRY_STATUS(cuda_enter(-1));
    Stream *stream = cuda_current_stream(cuda_device()->index);
    if (!stream->handle)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "CUDA graphs must be captured on a non-default stream. (They may be "
                            "replayed on the default one.)");
    if (cuda_capture_on(stream))
        return kernel_error(STATUS_RUNTIME_ERROR, "this stream is already being captured");
    CudaCapture *capture = malloc(sizeof(CudaCapture));
    if (!capture)
        return out_of_memory(sizeof(CudaCapture));
    CUresult begun = driver.cuStreamBeginCapture_v2(stream->handle, mode);
    if (begun != CUDA_SUCCESS) {
        free(capture);
        return cuda_error(begun, "cuStreamBeginCapture");
    }
    *capture = (CudaCapture){graphs, stream, pool ? pool : cuda_new_pool(), .capturing = true};
    graphs = capture;
    cuda_captures_under_way++;
    CUstreamCaptureStatus state;
    Status status = capture_id(stream, &capture->id, &state);
    if (status == STATUS_OK)
        *result = capture;
    else
        cuda_graph_destroy(capture);
    return status;
}

Status cuda_graph_end(CudaCapture *capture, size_t *node_count) {
    if (!capture->capturing)
        return kernel_error(STATUS_RUNTIME_ERROR, "this graph is not being captured");
    TRY_STATUS(cuda_enter(capture->stream->device));
    capture->capturing = false; // the stream leaves the capture even if that has been spoilt
    cuda_captures_under_way--;
    for (const ReplayHook *hook = capture->hooks; hook; hook = hook->next)
        if (hook->ended)
            hook->ended(hook->context);
    CUgraph graph = NULL;
    TRY_CUDA(driver.cuStreamEndCapture(capture->stream->handle, &graph));
    capture->graph = graph;
    TRY_CUDA(driver.cuGraphGetNodes(graph, NULL, node_count));
    return STATUS_OK;
}

Status cuda_graph_instantiate(CudaCapture *capture) {
    if (!capture->graph)
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "cannot use a CUDAGraph without a preceding successful capture");
    TRY_STATUS(cuda_enter(capture->stream->device));
    CUgraphExec fresh, stale = capture->executable;
    TRY_CUDA(driver.cuGraphInstantiateWithFlags(&fresh, capture->graph, 0));
    capture->executable = fresh;
    if (stale)
        TRY_CUDA(driver.cuGraphExecDestroy(stale));
    return STATUS_OK;
}

Status cuda_graph_replay(CudaCapture *capture) {
    if (!capture->executable)
        TRY_STATUS(cuda_graph_instantiate(capture));
    TRY_STATUS(cuda_enter(capture->stream->device));
    if (cuda_capture())
        return kernel_error(STATUS_RUNTIME_ERROR,
                            "cannot replay a graph on a stream that is being captured");
    capture->stream = cuda_current_stream(capture->stream->device);
    for (const ReplayHook *hook = capture->hooks; hook; hook = hook->next)
        if (hook->before)
            TRY_STATUS(hook->before(hook->context));
    TRY_CUDA(driver.cuGraphLaunch(capture->executable, capture->stream->handle));
    return STATUS_OK;
}

// The driver keeps a graph that is still running until it ends. Nobody is left to hear of errors.
static void release_parts(CudaCapture *capture) {
    CUDA_BESIDE_CAPTURE; // the collector may get here during another capture
    size_t node_count;
    if (capture->capturing)
        cuda_graph_end(capture, &node_count);
    if (capture->executable)
        driver.cuGraphExecDestroy(capture->executable);
    if (capture->graph)
        driver.cuGraphDestroy(capture->graph);
    Stream **current = &cuda_thread.streams[capture->stream->device], *outer = *current;
    *current = capture->stream;
    for (ReplayHook *hook; (hook = capture->hooks); free(hook)) {
        capture->hooks = hook->next;
        hook->release(hook->context);
    }
    *current = outer;
}

void cuda_graph_destroy(CudaCapture *capture) {
    CUDA_KEEP_ENTERED;
    if (cuda_is_live() && cuda_enter(capture->stream->device) == STATUS_OK)
        release_parts(capture);
    CudaCapture **link = &graphs;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    free(capture);
}
