// What the files of the driver's stand-in share. One lock guards all of it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "device/interface.h"
#include "standin.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (CUresult failure = (call))                                                             \
            return failure;                                                                        \
    } while (0)

// The first line of a driver function, by whether it needs a current context.
#define ENTER_DRIVER()                                                                             \
    std::lock_guard guard(standin::lock);                                                          \
    REQUIRE(standin::initialised, CUDA_ERROR_NOT_INITIALIZED)
#define ENTER_CONTEXT()                                                                            \
    ENTER_DRIVER();                                                                                \
    REQUIRE(standin::current_device() >= 0, CUDA_ERROR_INVALID_CONTEXT)

namespace standin {

constexpr int MOST_DEVICES = 8;
constexpr unsigned char POISON = 0xFF; // NaN in every floating type

inline std::recursive_mutex lock;
inline bool initialised;
inline struct {
    long long waits, launches, copies, allocations, faults;
} counts;

// The driver's tables are never destroyed, because the process may still call it while exiting.
template <class T> T &lasting() { return *new T; }

// devices.cpp
long setting(const char *variable, long otherwise);
bool is_device(int device);
bool can_reach(int device, int owner);
CUresult take_fault();

// memory.cpp
void reserve_device_memory();
void open_device_memory(bool open);
size_t total_memory();
bool device_can_access(int device, uintptr_t start, size_t bytes);
int owner_of(uintptr_t start, size_t bytes); // a device, or one of these
constexpr int PINNED = -1, PAGEABLE = -2, UNALLOCATED = -3;

// streams.cpp
struct Stream;
struct Capture;
using Clock = std::map<Stream *, int>; // how much of each stream's captured work came before

// A place in a stream's queue.
struct Mark {
    Stream *stream;
    uint64_t count;
};

struct Task {
    std::function<void()> work; // or none, to wait for `after`
    Mark after;
};

struct Stream {
    int device, priority;
    bool is_default, is_blocking, is_destroyed;
    std::deque<Task> queue;
    uint64_t done, last_used;
    int polls;
    std::shared_ptr<Capture> capture;
    Clock clock;

    Mark end() { return {this, done + queue.size()}; }
};

Stream *find_stream(CUstream handle); // NULL if there is none such
CUresult submit(Stream *stream, Task task);
void run_until(Mark mark);
CUresult poll(Mark mark);
CUresult synchronize_device(int device);

// graphs.cpp
struct Capture {
    Stream *origin;
    CUstreamCaptureMode mode;
    uint64_t id;
    const void *thread;
    bool is_spoilt, has_ended;
    std::set<Stream *> streams;
    std::vector<std::function<void()>> work;
    std::vector<CUevent> awaited, recorded; // external events: before a replay, and after it
};

CUresult spoil(Capture &capture, const char *call, CUresult error);
CUresult refuse_during_capture(const char *call);
CUresult refuse_if_device_captures(int device, const char *call);

// threads.cpp
struct Launch {
    const Kernel *kernel;
    const char *name;
    int device;
    uint3 grid, block;
    uintptr_t image_start, shared_start, image_end; // of the module
    std::vector<unsigned char> arguments;
};

inline const Launch *launch; // the running one
void run_grid(const Launch &);
bool is_on_thread_stack(uintptr_t address);
[[noreturn]] void abandon_grid(CUresult error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

} // namespace standin
