// Devices, their primary contexts, errors and counters.
#include <pthread.h>

#include <cstdarg>

#include "driver/driver.h"

struct CUctx_st {
    int retained;
    bool peers[standin::MOST_DEVICES];
};

namespace standin {

static CUctx_st contexts[MOST_DEVICES];
static int device_count;
static bool is_forked;
static CUresult pending_fault;
static thread_local CUcontext context_stack[16];
static thread_local int context_depth;

long setting(const char *variable, long otherwise) {
    const char *text = getenv(variable);
    return text && *text ? atol(text) : otherwise;
}

bool is_device(int device) { return device >= 0 && device < device_count; }
bool can_reach(int device, int owner) { return device == owner || contexts[device].peers[owner]; }

static bool is_context(CUcontext context) {
    return context >= contexts && context < contexts + device_count && context->retained;
}

int current_device() {
    CUcontext context = context_stack[context_depth];
    return is_context(context) ? context - contexts : -1;
}

static void say(const char *format, va_list values) {
    fputs("CUDA stand-in: ", stderr);
    vfprintf(stderr, format, values);
    fputs("\n", stderr);
}

void complain(const char *format, ...) {
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
}

void fault(CUresult error, const char *format, ...) {
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    counts.faults++;
    pending_fault = pending_fault ? pending_fault : error;
}

// A real fault ends the context. Here it is reported once, so that it fails one test.
CUresult take_fault() {
    CUresult error = pending_fault;
    pending_fault = CUDA_SUCCESS;
    return error;
}

static const char *error_name(CUresult error) {
    switch (error) {
#define NAME(name)                                                                                 \
    case CUDA_##name: return "CUDA_" #name;
        // clang-format off
    NAME(SUCCESS) NAME(ERROR_INVALID_VALUE) NAME(ERROR_OUT_OF_MEMORY) NAME(ERROR_NOT_INITIALIZED)
    NAME(ERROR_NO_DEVICE) NAME(ERROR_INVALID_DEVICE) NAME(ERROR_INVALID_IMAGE)
    NAME(ERROR_INVALID_CONTEXT) NAME(ERROR_INVALID_HANDLE) NAME(ERROR_ILLEGAL_STATE)
    NAME(ERROR_NOT_FOUND) NAME(ERROR_NOT_READY) NAME(ERROR_ILLEGAL_ADDRESS)
    NAME(ERROR_MISALIGNED_ADDRESS) NAME(ERROR_ILLEGAL_INSTRUCTION) NAME(ERROR_LAUNCH_FAILED)
    NAME(ERROR_PEER_ACCESS_ALREADY_ENABLED) NAME(ERROR_OPERATING_SYSTEM)
    NAME(ERROR_STREAM_CAPTURE_UNSUPPORTED)
    NAME(ERROR_STREAM_CAPTURE_INVALIDATED) NAME(ERROR_STREAM_CAPTURE_MERGE)
    NAME(ERROR_STREAM_CAPTURE_UNMATCHED) NAME(ERROR_STREAM_CAPTURE_UNJOINED)
    NAME(ERROR_STREAM_CAPTURE_ISOLATION) NAME(ERROR_STREAM_CAPTURE_IMPLICIT)
    NAME(ERROR_CAPTURED_EVENT) NAME(ERROR_STREAM_CAPTURE_WRONG_THREAD)
    default: return nullptr;
        // clang-format on
    }
}

// An A100 with few multiprocessors, so that loops over the grid go round.
static int attribute_of(CUdevice_attribute attribute, int device) {
    switch (attribute) {
#define IS(name, value)                                                                            \
    case CU_DEVICE_ATTRIBUTE_##name: return value;
        // clang-format off
    IS(COMPUTE_CAPABILITY_MAJOR, 8) IS(COMPUTE_CAPABILITY_MINOR, 0) IS(MULTIPROCESSOR_COUNT, 2)
    IS(WARP_SIZE, 32) IS(MAX_THREADS_PER_BLOCK, 1024) IS(MAX_THREADS_PER_MULTIPROCESSOR, 2048)
    IS(MAX_BLOCK_DIM_X, 1024) IS(MAX_BLOCK_DIM_Y, 1024) IS(MAX_BLOCK_DIM_Z, 64)
    IS(MAX_GRID_DIM_X, INT32_MAX) IS(MAX_GRID_DIM_Y, 65535) IS(MAX_GRID_DIM_Z, 65535)
    IS(MAX_SHARED_MEMORY_PER_BLOCK, 49152) IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 166912)
    IS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 167936) IS(MAX_REGISTERS_PER_BLOCK, 65536)
    IS(MAX_REGISTERS_PER_MULTIPROCESSOR, 65536) IS(L2_CACHE_SIZE, 40 << 20) IS(CLOCK_RATE, 1410000)
    IS(MEMORY_CLOCK_RATE, 1215000) IS(GLOBAL_MEMORY_BUS_WIDTH, 5120) IS(INTEGRATED, 0)
    IS(MULTI_GPU_BOARD, 0) IS(UNIFIED_ADDRESSING, 1) IS(CAN_MAP_HOST_MEMORY, 1)
    IS(PCI_BUS_ID, device + 1) IS(PCI_DEVICE_ID, 0) IS(PCI_DOMAIN_ID, 0)
    default: return -1;
        // clang-format on
    }
}

} // namespace standin

using namespace standin;

extern "C" long long standin_count(const char *name) {
    const std::map<std::string, long long> named = {{"waits", counts.waits},
                                                    {"launches", counts.launches},
                                                    {"copies", counts.copies},
                                                    {"allocations", counts.allocations},
                                                    {"faults", counts.faults}};
    return named.count(name) ? named.at(name) : -1;
}

CUresult cuInit(unsigned flags) {
    std::lock_guard guard(lock);
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    if (is_forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (initialised)
        return CUDA_SUCCESS;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    device_count = std::min<long>(setting("MYTORCH_STANDIN_DEVICES", 2), MOST_DEVICES);
    if (device_count <= 0 || (visible && (!*visible || *visible == '-')))
        return CUDA_ERROR_NO_DEVICE;
    reserve_device_memory();
    pthread_atfork(nullptr, nullptr, [] {
        new (&lock) std::recursive_mutex;
        is_forked = true, initialised = false;
    });
    initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult error, const char **name) {
    return (*name = error_name(error)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) { return cuGetErrorName(error, text); }

#define ENTER_DEVICE(device)                                                                       \
    ENTER_DRIVER();                                                                                \
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE)

CUresult cuDeviceGetCount(int *count) {
    ENTER_DRIVER();
    return *count = device_count, CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_DEVICE(ordinal);
    return *device = ordinal, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    ENTER_DEVICE(device);
    snprintf(name, length, "Stand-in GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    ENTER_DEVICE(device);
    memset(uuid, device + 1, sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    ENTER_DEVICE(device);
    return *bytes = total_memory(), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER_DEVICE(device);
    REQUIRE(attribute_of(attribute, device) >= 0, CUDA_ERROR_INVALID_VALUE);
    return *value = attribute_of(attribute, device), CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    ENTER_DEVICE(device);
    REQUIRE(is_device(peer), CUDA_ERROR_INVALID_DEVICE);
    return *can = device != peer, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER_DEVICE(device);
    contexts[device].retained++;
    return *context = &contexts[device], CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ENTER_DEVICE(device);
    REQUIRE(contexts[device].retained > 0, CUDA_ERROR_INVALID_CONTEXT);
    contexts[device].retained--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER_DRIVER();
    REQUIRE(!context || is_context(context), CUDA_ERROR_INVALID_CONTEXT);
    context_stack[context_depth] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    ENTER_DRIVER();
    return *context = context_stack[context_depth], CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    ENTER_DRIVER();
    REQUIRE(is_context(context) && context_depth < 15, CUDA_ERROR_INVALID_CONTEXT);
    context_stack[++context_depth] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    ENTER_CONTEXT();
    if (context)
        *context = context_stack[context_depth];
    context_stack[context_depth] = nullptr;
    context_depth -= context_depth > 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    ENTER_CONTEXT();
    return *device = current_device(), CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(is_context(peer), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(flags == 0 && peer - contexts != current_device(), CUDA_ERROR_INVALID_VALUE);
    bool &enabled = contexts[current_device()].peers[peer - contexts];
    if (enabled)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    return enabled = true, CUDA_SUCCESS;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
    ENTER_CONTEXT();
    REQUIRE(is_context(to_context) && is_context(from_context), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(!bytes || owner_of(to, bytes) == to_context - contexts, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!bytes || owner_of(from, bytes) == from_context - contexts, CUDA_ERROR_INVALID_VALUE);
    return cuMemcpyAsync(to, from, bytes, stream);
}
