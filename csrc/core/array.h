// The plain description of a tensor that kernels receive.
#pragma once

#include "core/dtype.h"
#include "core/shape.h"

typedef struct {
    void *data; // the first element
    DType dtype;
    bool contiguous;
    bool on_host; // a CPU number among arrays on a device; only a HOST_AWARE_KERNEL meets one
    int ndim;
    int64_t numel;
    int64_t sizes[MAX_DIMS];
    int64_t strides[MAX_DIMS]; // in elements, never negative
} Array;

typedef struct {
    const Array *items;
    int64_t count;
} ArrayList;

// Kernel parameters. The launcher takes a tensor for each, and passes NULL for an absent one.
typedef const Array *In;
typedef const Array *Out; // written, and perhaps also read
typedef ArrayList InList;
typedef ArrayList OutList;

static inline IntList array_shape(const Array *array) {
    return (IntList){array->sizes, array->ndim};
}

// Describes `data`. With NULL for `strides`, it is contiguous.
static inline void array_init(Array *array, void *data, DType dtype, IntList sizes,
                              const int64_t *strides) {
    array->data = data;
    array->dtype = dtype;
    array->on_host = false;
    array->ndim = (int)sizes.count;
    array->numel = product(sizes.items, 0, sizes.count);
    copy_ints(array->sizes, sizes.items, sizes.count);
    if (strides)
        copy_ints(array->strides, strides, sizes.count);
    else
        format_strides(sizes, FORMAT_CONTIGUOUS, array->strides);
    array->contiguous = !strides || strides_have_format(sizes, strides, FORMAT_CONTIGUOUS);
}
