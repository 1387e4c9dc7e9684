// Events: places in a stream's queue, or in a capture.
#include <chrono>

#include "driver/driver.h"

struct CUevent_st {
    int device;
    bool is_timed;
    standin::Mark mark;
    std::shared_ptr<std::chrono::steady_clock::time_point> time;
    std::shared_ptr<standin::Capture> capture;
    standin::Clock clock;
};

namespace standin {

static auto &events = lasting<std::set<CUevent>>();

static CUresult check_askable(CUevent event, const char *call) {
    REQUIRE(events.count(event), CUDA_ERROR_INVALID_HANDLE);
    if (event->capture)
        return spoil(*event->capture, call, CUDA_ERROR_CAPTURED_EVENT);
    return refuse_during_capture(call);
}

static CUresult join_capture(Stream *stream, CUevent event) {
    REQUIRE(!event->capture->has_ended, CUDA_ERROR_INVALID_VALUE);
    if (stream->is_default)
        return spoil(*event->capture, "the default stream", CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != event->capture)
        return spoil(*stream->capture, "another capture", CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = event->capture;
    stream->capture->streams.insert(stream);
    for (auto [other, count] : event->clock)
        stream->clock[other] = std::max(stream->clock[other], count);
    return CUDA_SUCCESS;
}

} // namespace standin

using namespace standin;

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER_CONTEXT();
    bool is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    REQUIRE(flags < 8 && !(is_timed && flags & CU_EVENT_INTERPROCESS), CUDA_ERROR_INVALID_VALUE);
    events.insert(*event = new CUevent_st{current_device(), is_timed, {}, {}, {}, {}});
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    ENTER_DRIVER();
    REQUIRE(events.erase(event), CUDA_ERROR_INVALID_HANDLE);
    delete event;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
    ENTER_DRIVER();
    Stream *stream = find_stream(handle);
    REQUIRE(stream && events.count(event), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(stream->device == event->device, CUDA_ERROR_INVALID_HANDLE);
    event->capture = stream->capture, event->clock = stream->clock;
    if (stream->capture)
        return stream->capture->is_spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
    auto time = event->time = std::make_shared<std::chrono::steady_clock::time_point>();
    TRY(submit(stream, {[time] { *time = std::chrono::steady_clock::now(); }, {}}));
    event->mark = stream->end();
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream handle, unsigned flags) {
    ENTER_DRIVER();
    if (flags == CU_EVENT_RECORD_DEFAULT)
        return cuEventRecord(event, handle);
    Stream *stream = find_stream(handle);
    REQUIRE(stream && events.count(event), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(flags == CU_EVENT_RECORD_EXTERNAL, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture->recorded.push_back(event);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
    ENTER_DRIVER();
    Stream *stream = find_stream(handle);
    REQUIRE(stream && events.count(event), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL, CUDA_ERROR_INVALID_VALUE);
    if (flags == CU_EVENT_WAIT_EXTERNAL) {
        REQUIRE(stream->capture, CUDA_ERROR_ILLEGAL_STATE);
        return stream->capture->awaited.push_back(event), CUDA_SUCCESS;
    }
    if (event->capture)
        return join_capture(stream, event);
    if (!event->mark.stream)
        return CUDA_SUCCESS;
    if (stream->capture)
        return spoil(*stream->capture, "a wait for uncaptured work",
                     CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    return submit(stream, {nullptr, event->mark});
}

CUresult cuEventQuery(CUevent event) {
    ENTER_DRIVER();
    TRY(check_askable(event, __func__));
    return poll(event->mark);
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER_DRIVER();
    TRY(check_askable(event, __func__));
    counts.waits++;
    run_until(event->mark);
    return take_fault();
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER_DRIVER();
    for (CUevent event : {start, end}) {
        TRY(check_askable(event, __func__));
        REQUIRE(event->is_timed && event->mark.stream, CUDA_ERROR_INVALID_HANDLE);
        REQUIRE(event->device == start->device, CUDA_ERROR_INVALID_HANDLE);
        TRY(poll(event->mark));
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return CUDA_SUCCESS;
}
