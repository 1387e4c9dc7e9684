// Stream capture and its rules. A graph is its work in the order in which that was captured.
#include "driver/driver.h"

struct CUgraph_st {
    std::shared_ptr<standin::Capture> capture;
};
struct CUgraphExec_st : CUgraph_st {};

namespace standin {

static auto &captures = lasting<std::set<Capture *>>(); // those under way
static auto &graphs = lasting<std::set<CUgraph>>();
static auto &executables = lasting<std::set<CUgraphExec>>();
static thread_local CUstreamCaptureMode thread_mode; // its address also stands for the thread

CUresult spoil(Capture &capture, const char *call, CUresult error) {
    complain("a capture does not allow %s", call);
    capture.is_spoilt = true;
    return error;
}

// For the calls that NVIDIA's documentation terms potentially unsafe.
CUresult refuse_during_capture(const char *call) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_SUCCESS;
    for (Capture *capture : captures)
        if (capture->thread == &thread_mode ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                                            : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                                  thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
            return spoil(*capture, call, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

CUresult refuse_if_device_captures(int device, const char *call) {
    for (Capture *capture : captures)
        if (capture->origin->device == device)
            return spoil(*capture, call, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

} // namespace standin

using namespace standin;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    ENTER_DRIVER();
    return std::swap(*mode, thread_mode), CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
    static uint64_t last_id;
    ENTER_DRIVER();
    Stream *stream = find_stream(handle);
    REQUIRE(stream, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!stream->is_default, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture.reset(
        new Capture{stream, mode, ++last_id, &thread_mode, false, false, {stream}, {}, {}, {}});
    captures.insert(stream->capture.get());
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
    ENTER_DRIVER();
    *graph = nullptr;
    Stream *origin = find_stream(handle);
    REQUIRE(origin, CUDA_ERROR_INVALID_HANDLE);
    std::shared_ptr<Capture> capture = origin->capture;
    REQUIRE(capture, CUDA_ERROR_ILLEGAL_STATE);
    REQUIRE(capture->origin == origin, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    REQUIRE(capture->thread == &thread_mode || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED,
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    Clock joined = origin->clock;
    bool all_joined = true;
    for (Stream *stream : capture->streams) {
        all_joined &= joined[stream] == stream->clock[stream];
        stream->capture.reset(), stream->clock.clear();
    }
    capture->has_ended = true;
    captures.erase(capture.get());
    if (capture->is_spoilt)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    REQUIRE(all_joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    graphs.insert(*graph = new CUgraph_st{capture});
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
    ENTER_DRIVER();
    Stream *stream = find_stream(handle);
    REQUIRE(stream, CUDA_ERROR_INVALID_HANDLE);
    *status = !stream->capture             ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->is_spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                           : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **nodes,
                                const CUgraphEdgeData **edges, size_t *count) {
    ENTER_DRIVER();
    REQUIRE(!graph && !nodes && !edges && !count, CUDA_ERROR_INVALID_VALUE); // not modelled
    TRY(cuStreamIsCapturing(handle, status));
    if (id && *status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
        *id = find_stream(handle)->capture->id;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    ENTER_DRIVER();
    REQUIRE(graphs.count(graph) && !nodes, CUDA_ERROR_INVALID_VALUE); // nodes are not modelled
    const Capture &capture = *graph->capture;
    *count = capture.work.size() + capture.awaited.size() + capture.recorded.size();
    return CUDA_SUCCESS;
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char *path, unsigned) {
    ENTER_DRIVER();
    REQUIRE(graphs.count(graph), CUDA_ERROR_INVALID_VALUE);
    FILE *file = fopen(path, "we");
    REQUIRE(file, CUDA_ERROR_OPERATING_SYSTEM);
    fputs("digraph dot {\n    start", file);
    for (size_t i = 0; i < graph->capture->work.size(); i++)
        fprintf(file, " -> node_%zu", i);
    fputs(";\n}\n", file);
    fclose(file);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER_DRIVER();
    REQUIRE(graphs.erase(graph), CUDA_ERROR_INVALID_VALUE);
    delete graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long) {
    ENTER_CONTEXT();
    REQUIRE(graphs.count(graph), CUDA_ERROR_INVALID_VALUE);
    executables.insert(*executable = new CUgraphExec_st{*graph});
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    ENTER_DRIVER();
    REQUIRE(executables.erase(executable), CUDA_ERROR_INVALID_VALUE);
    delete executable;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
    ENTER_CONTEXT();
    REQUIRE(executables.count(executable), CUDA_ERROR_INVALID_VALUE);
    Stream *stream = find_stream(handle);
    if (stream && stream->capture)
        return spoil(*stream->capture, __func__, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    for (CUevent event : executable->capture->awaited)
        TRY(cuStreamWaitEvent(handle, event, 0));
    TRY(enqueue(handle, [capture = executable->capture] {
        for (auto &work : capture->work)
            work();
    }));
    for (CUevent event : executable->capture->recorded)
        TRY(cuEventRecord(event, handle));
    return CUDA_SUCCESS;
}
