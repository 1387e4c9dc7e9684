#pragma once

#include "cuda/kernels/channels.h"
#include "cuda/kernels/strided.cuh"
#include "cuda/kernels/teams.cuh"

// A thread's share of some Channels.
template <int WIDTH, bool PLANAR, class Index> struct ChannelShare : Share<Index> {
    static constexpr int COUNT = PLANAR ? 1 : WIDTH; // channels in a pack
    static constexpr int BATCH = WIDTH == 1 ? 8 : 4;
    const Channels &channels;
    Index first; // channel

    explicit ChannelShare(const Channels &channels)
        : Share<Index>(channels.split), channels(channels),
          first(this->active ? this->unit * COUNT : 0) {}

    Index outer(Index step) const { return PLANAR ? quotient(step, channels.plane_packs) : step; }

    Index offset(Index step) const {
        Index pack = PLANAR ? take_digit(step, channels.plane_packs) : 0;
        Index plane = step * Index(channels.count) + first;
        return PLANAR ? plane * Index(channels.inner) + pack * WIDTH : plane;
    }
};
