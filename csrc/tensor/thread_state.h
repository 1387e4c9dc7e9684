// The modes that belong to a thread. All zero is the state of a new thread.
#pragma once

#include "core/device.h"
#include "core/dtype.h"
#include "tensor/errors.h"

typedef enum __attribute__((packed)) {
    OVERRIDES_ENABLED,
    OVERRIDES_MODES_ONLY, // subclasses' __torch_function__ is off
    OVERRIDES_DISABLED,
} OverrideState;

// Which operators wait on a tape, under `compile`.
typedef enum __attribute__((packed)) { DEFER_NOTHING, DEFER_FUSABLE, DEFER_ALL } Deferring;

typedef struct {
    bool grad_disabled;
    bool inference;
    bool inside_primitive;  // operators only compute: no autocast, history or version counts
    bool keep_gil;          // kernels must not let other Python threads run
    uint8_t tangent_levels; // how many levels of forward-mode differentiation are active
    bool observed;          // a profiler or the like hears of each call: see tensor/observer.h
    Deferring deferring;
    bool rehearsing; // see tensor/deferral.h
    OverrideState overrides;
    Device default_device;
    uint16_t autocast_enabled;                // a bit per device type
    DType autocast_dtypes[DEVICE_TYPE_COUNT]; // DTYPE_NONE: that device's default
    bool autocast_cache_disabled;
    int autocast_depth;
    const char *primitive;    // the name of the one that is running, for its kernels' errors
    PyObject *function_modes; // the stack of TorchFunctionMode objects: a non-empty list, or NULL
} ThreadState;

extern _Thread_local ThreadState thread_state;

// Gives a variable another value until the end of the scope.
#define SCOPED_SET(variable, value) SCOPED_SET_AS(variable, value, PASTE(outer_, __COUNTER__))
#define SCOPED_SET_AS(variable, value, name)                                                       \
    _Static_assert(sizeof(variable) <= sizeof(uint64_t), "too large to save");                     \
    __attribute__((cleanup(restore_value), unused)) SavedValue name =                              \
        save_value(&(variable), sizeof(variable));                                                 \
    (variable) = (value)

typedef struct {
    void *variable;
    size_t size;
    uint64_t bytes;
} SavedValue;

INLINE SavedValue save_value(void *variable, size_t size) {
    SavedValue saved = {variable, size, 0};
    memcpy(&saved.bytes, variable, size);
    return saved;
}

INLINE void restore_value(const SavedValue *saved) {
    memcpy(saved->variable, &saved->bytes, saved->size);
}

// Whether operators called now are recorded. In a derivative it means that create_graph is on, so a
// fused kernel without a derivative of its own must not be used.
static inline bool is_recording(void) {
    return !thread_state.grad_disabled && !thread_state.inside_primitive;
}

static inline Device device_or_default(Device given) {
    return device_or(given, device_or(thread_state.default_device, CPU_DEVICE));
}
