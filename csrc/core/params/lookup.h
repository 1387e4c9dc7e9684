// How an index array picks elements of a table. Every gather and scatter is a case of this.
#pragma once

#include "core/shape.h"

// The dimension of the table that the indices count along.
typedef struct {
    int64_t size, stride; // the stride is in elements
    int dim;              // for messages
    bool from_end;        // a negative index counts from the end, and is otherwise an error
} IndexedDim;

// Position p of `shape` stands for the element
//     table[dot(p, table_strides) + index[dot(p, index_strides)] * indexed.stride].
typedef struct {
    Shape shape;
    int64_t table_strides[MAX_DIMS], index_strides[MAX_DIMS];
    IndexedDim indexed;
    bool disposable; // nobody sees the table if a write fails, so indices need no check beforehand
} Lookup;

// How a written value meets the one in the table.
typedef enum { COMBINE_ASSIGN, COMBINE_ADD, COMBINE_MULTIPLY, COMBINE_MAX, COMBINE_MIN } Combine;

#define INDEX_COMPLAINT "index %ld is out of bounds for dimension %ld with size %ld"

// The index counted from the front. It is in range if it is below the size.
static inline uint64_t resolve_index(const char *index, IndexedDim dim) {
    int64_t value = *(const int64_t *)index;
    return value + (value >> 63 & (dim.from_end ? dim.size : 0));
}
