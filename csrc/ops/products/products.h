// What the matrix products share.
#pragma once

#include "ops/op.h"

// beta * addend + alpha * product.
typedef struct {
    Tensor *addend; // NULL for none
    Scalar beta, alpha;
} Blend;

#define PRODUCT_ALONE (&(const Blend){0})

// Checks dtypes, sizes and broadcasting, and computes a @ b for operands of one or more dimensions.
Tensor *matrix_product(const char *name, Tensor *a, Tensor *b, const Blend *blend, Into into);

// The gradients of a @ b, before any sum over broadcast dimensions. They need only the outline of
// the operand that they are for, and a matrix gets a gradient with its own layout.
Tensor *left_factor_grad(Tensor *grad, Tensor *a, Tensor *b);
Tensor *right_factor_grad(Tensor *grad, Tensor *a, Tensor *b);

Tensor *times_conjugate(Tensor *grad, Scalar factor);
Tensor *conjugate_transpose(Tensor *matrices);
Tensor *as_rows(Tensor *tensor); // a matrix with the last dimension as its columns
