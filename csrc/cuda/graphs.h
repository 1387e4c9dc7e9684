// Capturing a stream's work as a graph, and replaying it.
#pragma once

#include "cuda/context.h"

typedef struct ReplayHook ReplayHook;

// A graph, from the start of its capture until it is destroyed.
typedef struct CudaCapture {
    struct CudaCapture *next;
    Stream *stream; // the one that it was captured on, and later the one of its latest replay
    int64_t pool;   // memory that is allocated during the capture comes from this private pool
    bool capturing;
    cuuint64_t id; // the driver's, shared by the streams that join the capture
    CUgraph graph;
    CUgraphExec executable;
    ReplayHook *hooks;
} CudaCapture;

extern int cuda_captures_under_way;

CudaCapture *cuda_find_capture(const Stream *stream);

// The capture that takes the stream's work, or NULL if the work runs.
static inline CudaCapture *cuda_capture_on(const Stream *stream) {
    return UNLIKELY(cuda_captures_under_way) ? cuda_find_capture(stream) : NULL;
}

// The same for the entered device's current stream.
static inline CudaCapture *cuda_capture(void) {
    return cuda_capture_on(cuda_current_stream(cuda_device()->index));
}

// `before`, which may be NULL, runs ahead of each replay, and `release` when the graph is
// destroyed. Both find the device entered, and the stream of the latest replay current.
Status cuda_on_replay(CudaCapture *capture, Status (*before)(void *context),
                      void (*release)(void *context), void *context);

// `ended` runs when the capture ends, well or badly. It belongs to the hook that was added last.
void cuda_on_capture_end(CudaCapture *capture, void (*ended)(void *context));

// The context of a hook with a `before` for which `matches` holds, or NULL.
void *cuda_replay_context(CudaCapture *capture, bool (*matches)(void *context, void *key),
                          void *key);

// Device memory that lives as long as the graph and that no other captured work touches. On
// failure: NULL, and latest_status() says why.
void *cuda_graph_memory(CudaCapture *capture, int64_t nbytes);

int64_t cuda_new_pool(void);
bool cuda_pool_has_graphs(int64_t pool);

// Captures the selected device's current stream. A `pool` of 0 asks for a new one.
Status cuda_graph_begin(int64_t pool, CUstreamCaptureMode mode, CudaCapture **capture);
Status cuda_graph_end(CudaCapture *capture, size_t *node_count);
Status cuda_graph_instantiate(CudaCapture *capture);
Status cuda_graph_replay(CudaCapture *capture);
void cuda_graph_destroy(CudaCapture *capture);
