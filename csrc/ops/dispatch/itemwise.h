// The way from an operator to an ITEMWISE body. The generated run_* functions are its only callers.
#pragma once

#include "core/params/itemwise.h"
#include "ops/op.h"

// What a pointer of the body points to, where that is not one fixed dtype.
enum { ITEM_ARITHMETIC = DTYPE_COUNT, ITEM_REAL_PART };

typedef struct {
    ItemKernel kernel;
    int kinds;
    bool generic; // the first ITEM_ARITHMETIC tensor picks the build; otherwise there is only one
    uint8_t types[MAX_ITEM_ARRAYS];
} Itemwise;

// `tensors` has one entry for each pointer of `arguments`.
bool apply_itemwise(const Itemwise *op, Tensor *const *tensors, ItemGrid *arguments);
