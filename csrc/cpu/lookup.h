// What the kernels that read and write through indices share.
#pragma once

#include "core/regions.h"
#include "cpu/kernel.h"

static inline Status refuse_index(const char *index, IndexedDim dim) {
    return kernel_error(STATUS_INDEX_ERROR, INDEX_COMPLAINT, *(const int64_t *)index,
                        (int64_t)dim.dim, dim.size);
}
