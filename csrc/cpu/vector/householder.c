// QR of real matrices by one reflection at a time. LAPACK does the same up to 128 columns, with a
// call of a vector routine for each column of each step, and takes three times as long.
#include "generated/cpu/vector/householder.h"

#include <math.h>

#include "cpu/vector/fold_line.h"

enum { PACK_BYTES = 32 }; // on every processor, so that all add in the same order

#define real float
#include "cpu/vector/householder_loops.h"
#undef real
#define real double
#include "cpu/vector/householder_loops.h"
#undef real

// LAPACK's geqrf on the first `steps` columns of a column-major matrix. The others are reflected too.
ROUTINE(void, householder_factor, DType dtype, void *a, int64_t m, int64_t n, int64_t steps,
        void *tau) {
    if (dtype == DTYPE_FLOAT32)
        factor_float(a, m, n, steps, tau);
    else
        factor_double(a, m, n, steps, tau);
}

// LAPACK's orgqr.
ROUTINE(void, householder_expand, DType dtype, void *a, int64_t m, int64_t n, int64_t steps,
        const void *tau) {
    if (dtype == DTYPE_FLOAT32)
        expand_float(a, m, n, steps, tau);
    else
        expand_double(a, m, n, steps, tau);
}
