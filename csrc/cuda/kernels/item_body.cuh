// What an ITEMWISE body may use on the device.
#pragma once

#define MOST_THREADS 256
#include "core/params/itemwise.h"
#include "cuda/kernels/atomics.cuh"

#define FAULT_IF(condition)                                                                        \
    if (condition)                                                                                 \
    return (void)(*fault = true)

template <class T, class V> INLINE void accumulate(T *address, V value, bool alone) {
    if (alone)
        *address += (T)value;
    else
        atomic_add(address, (T)value);
}

#define ACCUMULATE(pointer, value) accumulate(pointer, value, by_row_)
