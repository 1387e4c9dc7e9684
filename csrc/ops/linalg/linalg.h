// What the linear algebra operators share. `name` is the operator's, for errors.
#pragma once

#include "core/params/linalg.h"
#include "ops/op.h"

static inline int64_t rows_of(const Tensor *t) { return t->sizes[t->ndim - 2]; }
static inline int64_t columns_of(const Tensor *t) { return t->sizes[t->ndim - 1]; }
static inline int64_t shorter_side(const Tensor *t) { return min_int(rows_of(t), columns_of(t)); }
static inline IntList batch_of(const Tensor *t) { return (IntList){t->sizes, t->ndim - 2}; }

// checks.c

extern PyObject *linalg_error; // the class LinAlgError

bool check_matrices(const char *name, const char *parameter, const Tensor *t);
bool check_square(const char *name, const Tensor *t);
bool check_inexact(const char *name, const Tensor *t);

// Matrices that the kernels can take: floating or complex, with 32 or 64 bits a part.
bool check_factorable(const char *name, const Tensor *t);
bool check_invertible(const char *name, const Tensor *t); // and square

bool check_beside(const char *name, const Tensor *a, const Tensor *b); // one dtype and device

// For A X = B, or X A = B. Gives the batch shape of X.
bool check_system(const char *name, const Tensor *a, const Tensor *b, bool left, Shape *batch);

// Whether `b` is a vector, or a batch of one vector for each matrix of `a`.
bool holds_vectors(const Tensor *a, const Tensor *b);

typedef enum {
    FAILURE_INDEFINITE,
    FAILURE_SINGULAR,
    FAILURE_UNSOLVABLE,
    FAILURE_ZERO_PIVOT,
    FAILURE_EIGENVALUES,
    FAILURE_SINGULAR_VALUES,
    FAILURE_DEFICIENT,
} Failure;

// Raises LinAlgError for the first matrix whose `info` is not 0. A GPU is waited for.
bool check_info(const char *name, Tensor *info, Failure failure);

// The same for the first zero on the diagonal of each triangle.
bool check_diagonal(const char *name, Tensor *triangles, Failure failure);

// Whether an element is not 0, which is false on the meta device, or -1. A GPU is waited for.
int any_set(Tensor *flags);

// Warns that an operator is deprecated, the first time that this line runs.
#define WARN_DEPRECATED(name, replacement)                                                         \
    do {                                                                                           \
        static bool warned_;                                                                       \
        if (!warned_)                                                                              \
            TRY(warn(PyExc_UserWarning, "torch.%s is deprecated in favor of torch.linalg.%s",      \
                     name, replacement));                                                          \
        warned_ = true;                                                                            \
    } while (0)

// layout.c: the operands that core/matrices.h describes. Only as_column_major records a history.

bool is_column_major(const Tensor *t);
Tensor *as_column_major(Tensor *t);
Tensor *empty_matrices(IntList batch, int64_t rows, int64_t columns, DType dtype, Device device);
Tensor *copy_matrices(Tensor *t, IntList batch); // broadcasts to `batch`
Tensor *identities(IntList batch, int64_t rows, int64_t columns, const Tensor *like);
Tensor *empty_vectors(IntList batch, int64_t length, DType dtype, Device device);
Tensor *blank_info(IntList batch, Device device); // zeros

// Views and masks that formulas use too.

Tensor *expand_batch(Tensor *t, IntList batch);
Tensor *diagonal_of(Tensor *t);
Tensor *eye_for(const Tensor *like, int64_t rows, int64_t columns);
Tensor *triangle_of(Tensor *t, bool upper, bool strict);
Tensor *as_matrix_scale(Tensor *t); // with two more dimensions, so that it scales each matrix
Tensor *no_values(const Tensor *like, DType dtype); // stands for a result that was not asked for

// The spacing of the numbers just above 1.
double epsilon_of(DType dtype);
