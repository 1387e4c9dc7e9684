// The arguments of the kernel that adds a bias to each channel of a dense array.
#pragma once

#include "core/common.h"

typedef struct {
    void *values;
    const void *bias;
    int64_t bias_stride;
    uint32_t packs, channels, channel_stride;
} BiasArguments;
