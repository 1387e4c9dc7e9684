// Stand-ins in scratch memory for arrays whose dtype or strides do not suit a library.
#pragma once

#include "core/array.h"
#include "cuda/memory.h"

typedef struct {
    Array array;
    void *memory; // NULL where the original itself serves
} Staged;

static inline void release_staged(Staged *staged) { cuda_free(staged->memory); }

// Declares one that lasts until the end of the scope.
#define STAGED(name)                                                                               \
    __attribute__((cleanup(release_staged))) Staged name;                                          \
    name.memory = NULL

// A new array. `strides` are dense; NULL means contiguous.
Status stage_new(Staged *staged, IntList sizes, DType dtype, const int64_t *strides);

// An array like `original` with this dtype and these strides: one to write, and one to read.
Status stage_result(Staged *staged, Out original, DType dtype, const int64_t *strides);
Status stage_input(Staged *staged, In original, DType dtype, const int64_t *strides);

// Copies what was written to the original.
Status finish_result(const Staged *staged, Out original);

// A part of an array, `offset` elements into it, with any shape.
static inline const Array *view_into(Array *view, const Array *array, int64_t offset, IntList sizes,
                                     const int64_t *strides) {
    array_init(view, (char *)array->data + offset * dtype_size(array->dtype), array->dtype, sizes,
               strides);
    return view;
}

// The same with its last two dimensions exchanged.
const Array *view_transposed(Array *view, const Array *array);
