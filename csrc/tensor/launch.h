// The way from tensors to a kernel. The generated run_* functions are its only callers.
#pragma once

#include "core/array.h"
#include "tensor/tensor.h"

typedef struct {
    TensorList tensors; // an item may be NULL
    bool written;
} LaunchGroup;

enum { LAUNCH_INLINE_OPERANDS = 8 };

typedef struct {
    DeviceType device;
    Array *arrays; // one per tensor of the groups, in order
    Storage **pinned;
    int64_t pinned_count;
    PyThreadState *suspended; // NULL while the GIL is held
    Array inline_arrays[LAUNCH_INLINE_OPERANDS];
    Storage *inline_pinned[LAUNCH_INLINE_OPERANDS];
} Launch;

typedef enum { LAUNCH_FAILED, LAUNCH_SKIPPED, LAUNCH_READY } LaunchState;

enum { KERNEL_ON_CPU = 1, KERNEL_ON_CUDA = 2, KERNEL_EXCLUSIVE = 4, KERNEL_HOST_AWARE = 8 };

// Checks that the tensors are on one device and describes them. It skips the meta device. For
// large work on the CPU it pins the storages and lets go of the GIL, unless the kernel is exclusive.
LaunchState launch_begin(Launch *launch, const char *name, const LaunchGroup *groups, int count,
                         int traits);
bool launch_end(Launch *launch, const char *name, Status status);
