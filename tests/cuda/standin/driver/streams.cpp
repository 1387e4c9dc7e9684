// Streams. Work runs only when something waits for it, and then only what that depends on, so a
// missing wait or a too early reuse of memory gives a wrong result.
#include <algorithm>

#include "driver/driver.h"

namespace standin {

// As with a real queue, the host cannot get ever further ahead.
constexpr size_t LONGEST_QUEUE = 4096;
// A program that polls has to get its answer in the end.
constexpr int POLLS_UNTIL_DONE = 16;
constexpr int HIGHEST_PRIORITY = -5;

static auto &streams = lasting<std::set<Stream *>>(); // destroyed ones too, which marks may name
static Stream *default_streams[MOST_DEVICES];

static Stream *new_stream(int priority, bool is_default, bool is_blocking) {
    Stream *stream = new Stream{};
    stream->device = current_device(), stream->priority = priority;
    stream->is_default = is_default, stream->is_blocking = is_blocking;
    streams.insert(stream);
    return stream;
}

Stream *find_stream(CUstream handle) {
    if (handle && handle != CU_STREAM_LEGACY)
        return streams.count((Stream *)handle) && !((Stream *)handle)->is_destroyed
                   ? (Stream *)handle
                   : nullptr;
    if (current_device() < 0)
        return nullptr;
    Stream *&found = default_streams[current_device()];
    return found ? found : found = new_stream(0, true, false);
}

void run_until(Mark mark) {
    Stream *stream = mark.stream;
    if (!stream || stream->done >= mark.count)
        return;
    open_device_memory(true);
    while (stream->done < mark.count) {
        Task task = std::move(stream->queue.front());
        stream->queue.pop_front();
        stream->done++;
        task.work ? task.work() : run_until(task.after);
    }
    stream->polls = 0;
    open_device_memory(false);
}

CUresult poll(Mark mark) {
    if (mark.stream && mark.stream->done < mark.count && ++mark.stream->polls < POLLS_UNTIL_DONE)
        return CUDA_ERROR_NOT_READY;
    run_until(mark);
    return take_fault();
}

// The default stream and the blocking streams of its device take turns.
static CUresult wait_for_turn(Stream *stream) {
    if (!stream->is_default && !stream->is_blocking)
        return CUDA_SUCCESS;
    for (Stream *other : streams) {
        if (other->device != stream->device ||
            !(stream->is_default ? other->is_blocking : other->is_default))
            continue;
        if (other->capture)
            return spoil(*other->capture, "the default stream", CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        if (!other->queue.empty())
            stream->queue.push_back({nullptr, other->end()});
    }
    return CUDA_SUCCESS;
}

CUresult submit(Stream *stream, Task task) {
    static uint64_t time;
    if (Capture *capture = stream->capture.get()) {
        if (capture->is_spoilt)
            return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
        capture->work.push_back(std::move(task.work));
        stream->clock[stream]++;
        return CUDA_SUCCESS;
    }
    TRY(wait_for_turn(stream));
    stream->queue.push_back(std::move(task));
    stream->last_used = ++time;
    if (stream->queue.size() > LONGEST_QUEUE)
        run_until({stream, stream->done + LONGEST_QUEUE / 2});
    return CUDA_SUCCESS;
}

CUresult enqueue(CUstream handle, std::function<void()> work) {
    ENTER_CONTEXT();
    Stream *stream = find_stream(handle);
    REQUIRE(stream && stream->device == current_device(), CUDA_ERROR_INVALID_HANDLE);
    counts.launches++;
    return submit(stream, {std::move(work), {}});
}

CUresult synchronize(CUstream stream) { return cuStreamSynchronize(stream); }

// The stream used last runs first: it is the likeliest to lack a wait for another.
CUresult synchronize_device(int device) {
    std::map<uint64_t, Stream *, std::greater<>> busy;
    for (Stream *stream : streams)
        if (stream->device == device && !stream->queue.empty())
            busy[stream->last_used] = stream;
    for (auto [time, stream] : busy)
        run_until(stream->end());
    counts.waits++;
    return take_fault();
}

static CUresult check_askable(Stream *stream, const char *call) {
    REQUIRE(stream, CUDA_ERROR_INVALID_HANDLE);
    if (stream->capture)
        return spoil(*stream->capture, call, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    TRY(refuse_during_capture(call));
    return stream->is_default ? wait_for_turn(stream) : CUDA_SUCCESS;
}

} // namespace standin

using namespace standin;

CUresult cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
    ENTER_CONTEXT();
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
    *handle = (CUstream)new_stream(std::clamp(priority, HIGHEST_PRIORITY, 0), false, !flags);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *handle, unsigned flags) {
    return cuStreamCreateWithPriority(handle, flags, 0);
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    ENTER_CONTEXT();
    return *least = 0, *greatest = HIGHEST_PRIORITY, CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream handle, int *priority) {
    ENTER_DRIVER();
    REQUIRE(find_stream(handle), CUDA_ERROR_INVALID_HANDLE);
    return *priority = find_stream(handle)->priority, CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle) {
    ENTER_DRIVER();
    Stream *stream = find_stream(handle);
    REQUIRE(stream && !stream->is_default, CUDA_ERROR_INVALID_HANDLE);
    return stream->is_destroyed = true, CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle) {
    ENTER_DRIVER();
    TRY(check_askable(find_stream(handle), __func__));
    return poll(find_stream(handle)->end());
}

CUresult cuStreamSynchronize(CUstream handle) {
    ENTER_DRIVER();
    TRY(check_askable(find_stream(handle), __func__));
    counts.waits++;
    run_until(find_stream(handle)->end());
    return take_fault();
}

CUresult cuCtxSynchronize() {
    ENTER_CONTEXT();
    TRY(refuse_if_device_captures(current_device(), __func__));
    return synchronize_device(current_device());
}
