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
} Lookup;

// How a written value meets the one in the table.
typedef enum { COMBINE_ASSIGN, COMBINE_ADD, COMBINE_MULTIPLY, COMBINE_MAX, COMBINE_MIN } Combine;
