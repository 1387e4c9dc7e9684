// The arguments of the plain matrix product.
#pragma once

#include "core/common.h"

enum { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_ADDEND, PRODUCT_OPERANDS };
enum { DIM_M, DIM_N, DIM_K, DIM_BATCH };

typedef struct {
    int64_t size, strides[PRODUCT_OPERANDS];
} ProductDim;

typedef struct {
    void *data[PRODUCT_OPERANDS];
    ProductDim dims[DIM_BATCH + 1];
    double alpha[2], beta[2]; // room for a number of the arithmetic type
} MatmulArguments;
