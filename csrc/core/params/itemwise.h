// What a back end needs to know to run an ITEMWISE body over a grid of rows and columns.
#pragma once

#include "core/dtype.h"
#include "core/status.h"

#define MAX_ITEM_ARRAYS 12

// The start of a body's generated struct of arguments. Its pointers follow, the written ones first.
typedef struct {
    int64_t rows, columns;
    void *fault_slot; // these three are for the back end
    int32_t fault_code;
    bool by_row;
} ItemGrid;

// Computes the items begin..end, counted in row-major order. Returns whether one reported a fault.
typedef bool (*ItemLoop)(const ItemGrid *arguments, int64_t begin, int64_t end);

typedef struct {
    const char *name;
    const char *program; // the device source
    int n_written, n_read;
    bool accumulates; // the items of a row may add to the same element
    Status fault_status;
    const char *fault;            // the message if the body can report a fault
    const ItemLoop *cpu_loops[3]; // by instruction set, then by arithmetic dtype
} ItemKernel;

static inline void **item_arrays(ItemGrid *arguments) { return (void **)(arguments + 1); }
