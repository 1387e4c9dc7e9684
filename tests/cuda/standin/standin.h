// What the driver's stand-in offers to those of the libraries.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <functional>

namespace standin {

// Queues `work` on a stream of the current context, or in its capture. It runs at some later wait,
// so it must capture by value. Only while it runs, and only on its thread, is device memory open.
CUresult enqueue(CUstream stream, std::function<void()> work);

// Makes the host wait for a stream, as a library does that reads a result back.
CUresult synchronize(CUstream stream);

// The device whose context is current on this thread, or -1.
int current_device();

// Whether the bytes lie within one allocation that the current device can reach. None always do.
bool is_device_range(const void *start, size_t bytes);

// Says on stderr why a call is refused.
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

// From queued work: complains, and makes the next wait return `error`.
void fault(CUresult error, const char *format, ...) __attribute__((format(printf, 2, 3)));

} // namespace standin

// Unless the condition holds, names it on stderr and returns the status.
#define REQUIRE(condition, status)                                                                 \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            standin::complain("%s requires %s", __func__, #condition);                             \
            return status;                                                                         \
        }                                                                                          \
    } while (0)
