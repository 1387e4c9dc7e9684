// Adds a bias to each channel of fewer than 2^31 elements of type T0, N0 of them at a time.
#include "cuda/kernels/channel_bias.h"
#include "cuda/kernels/prelude.cuh"

GLOBAL(add_bias, BiasArguments) {
    Pack<T0, N0> *packs = (Pack<T0, N0> *)a.values;
    FOR_EACH_ITEM (item, a.packs) {
        Pack<T0, N0> pack = packs[item];
        uint32_t index = (uint32_t)item * N0, run = index / a.channel_stride;
        uint32_t within = index - run * a.channel_stride, channel = run % a.channels;
        for (T0 &value : pack.items) {
            value =
                convert<T0>(widen(value) + widen(((const T0 *)a.bias)[channel * a.bias_stride]));
            if (++within == a.channel_stride) {
                within = 0;
                channel = channel + 1 == a.channels ? 0 : channel + 1;
            }
        }
        packs[item] = pack;
    }
}
