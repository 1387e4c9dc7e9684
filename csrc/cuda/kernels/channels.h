// Data of the shape [outer, channels, inner], for kernels that work channel by channel.
#pragma once

#include "cuda/kernels/strided.h"
#include "cuda/kernels/teams.h"

// If the data is planar (inner > 1), a unit is a channel, and packs lie along its planes. Otherwise a
// unit is a pack of channels.
typedef struct {
    Split split;
    int64_t count, inner;
    Divisor plane_packs;
} Channels;
