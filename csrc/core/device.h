// Where a tensor's data lives.
#pragma once

#include "core/common.h"

// The types after DEVICE_META have no back end. They parse, as portable programs mention them.
typedef enum __attribute__((packed)) {
    DEVICE_NONE, // an optional device that was not given
    DEVICE_CPU,
    DEVICE_CUDA,
    DEVICE_META,
    DEVICE_XPU,
    DEVICE_MPS,
    DEVICE_HPU,
    DEVICE_XLA,
    DEVICE_MTIA,
    DEVICE_MAIA,
    DEVICE_IPU,
    DEVICE_PRIVATEUSEONE,
    DEVICE_TYPE_COUNT,
} DeviceType;

typedef struct {
    DeviceType type;
    int8_t index; // -1: none given
} Device;

#define NO_DEVICE ((Device){DEVICE_NONE, -1})
#define CPU_DEVICE ((Device){DEVICE_CPU, -1})
#define META_DEVICE ((Device){DEVICE_META, -1})

extern const char *const device_type_names[DEVICE_TYPE_COUNT];

static inline bool same_device(Device a, Device b) {
    return a.type == b.type && a.index == b.index;
}
static inline Device device_or(Device given, Device fallback) {
    return given.type ? given : fallback;
}

Device parse_device(const char *text); // "cuda:1"; NO_DEVICE if malformed
Text device_text(Device device);
