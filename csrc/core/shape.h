// Sizes, strides and memory formats, apart from any data.
#pragma once

#include "core/common.h"

// A borrowed list of integers. An optional list that was not given has a count of -1.
typedef struct {
    const int64_t *items;
    int64_t count;
} IntList;

#define INTS(...) ((IntList){(const int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__}))})
#define EMPTY_INTS ((IntList){NULL, 0})
#define NO_INTS ((IntList){NULL, -1})

typedef uint64_t DimMask; // bit d stands for dimension d

// A shape under construction.
typedef struct {
    int ndim;
    int64_t sizes[MAX_DIMS];
} Shape;

typedef enum {
    FORMAT_NONE, // an optional format that was not given
    FORMAT_CONTIGUOUS,
    FORMAT_PRESERVE,
    FORMAT_CHANNELS_LAST,
    FORMAT_CHANNELS_LAST_3D,
    FORMAT_COUNT,
} MemoryFormat;

// Device code sees only the types.
#ifndef __cplusplus

static inline IntList shape_list(const Shape *shape) {
    return (IntList){shape->sizes, shape->ndim};
}

static inline void copy_ints(int64_t *to, const int64_t *from, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i];
        __asm__(""); // keeps the loop from becoming a memcpy call, which is slower at these lengths
    }
}

static inline void shape_assign(Shape *shape, IntList sizes) {
    shape->ndim = (int)sizes.count;
    copy_ints(shape->sizes, sizes.items, sizes.count);
}

static inline bool ints_equal(IntList a, IntList b) {
    if (a.count != b.count)
        return false;
    for (int64_t i = 0; i < a.count; i++)
        if (a.items[i] != b.items[i])
            return false;
    return true;
}

// The product of items[begin:end].
static inline int64_t product(const int64_t *items, int64_t begin, int64_t end) {
    int64_t result = 1;
    for (int64_t i = begin; i < end; i++)
        result *= items[i];
    return result;
}

Text ints_text(IntList list);
#define INTS_TEXT(list) (ints_text(list).text) // "[2, 3]", valid until the end of the statement

// Widens `shape` to cover `other`. Returns -1, or the clashing dimension counted from the right.
int broadcast_with(Shape *shape, IntList other);
bool is_expandable(IntList from, IntList to);

// The rank that a format needs, or -1 for any.
int format_rank(MemoryFormat format);
void format_strides(IntList sizes, MemoryFormat format, int64_t *strides);
bool strides_have_format(IntList sizes, const int64_t *strides, MemoryFormat format);

// The format that the strides resemble, whether or not they are dense.
MemoryFormat suggest_format(IntList sizes, const int64_t *strides);

// Whether the elements fill a block of memory exactly once, in any order of dimensions.
bool strides_are_dense(IntList sizes, const int64_t *strides);

// Whether two elements are certain to share an address, as after expand().
bool strides_repeat(IntList sizes, const int64_t *strides);

// Dense strides that order the dimensions as the examples do, earlier examples first. Each example
// has one stride per dimension, with 0 for no opinion.
void strides_like(IntList sizes, int count, const int64_t *const *examples, int64_t *strides);

// How many elements of storage the geometry spans from its first element, or -1 on overflow.
int64_t strides_extent(IntList sizes, const int64_t *strides);

// Finds strides that show the same elements with the shape `wanted`, if there are any.
bool strides_for_view(IntList sizes, const int64_t *strides, IntList wanted, int64_t *result);

#endif // __cplusplus
