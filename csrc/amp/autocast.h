// Autocast: which dtype an operator's arguments take, and the cache of cast weights.
#pragma once

#include "tensor/tensor.h"

// An operator declares one for each device.
typedef enum __attribute__((packed)) {
    CAST_NONE,
    CAST_LOWER, // the device's autocast dtype
    CAST_FLOAT32,
    CAST_PROMOTE, // the widest among the arguments
} CastPolicy;

static inline bool autocast_enabled(DeviceType type) {
    return has_bit(thread_state.autocast_enabled, type);
}

static inline DType autocast_dtype(DeviceType type) {
    return dtype_or(thread_state.autocast_dtypes[type],
                    type == DEVICE_CPU ? DTYPE_BFLOAT16 : DTYPE_FLOAT16);
}

// Autocast leaves float64, integers and other devices' tensors alone.
static inline bool autocast_applies(const Tensor *tensor, DeviceType type) {
    return tensor->device.type == type && is_floating(tensor->dtype) &&
           tensor->dtype != DTYPE_FLOAT64;
}

Tensor *autocast_tensor(Tensor *tensor, DType dtype);
void autocast_clear_cache(void);
