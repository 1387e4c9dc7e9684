// Chooses who computes a matrix product.
#include "generated/cpu/gemm/gemm.h"

// Copies, converts and transposes.
ROUTINE(void, copy_matrix, Matrix to, Matrix from, int64_t rows, int64_t columns) {
    int64_t to_size = dtype_size(to.dtype), from_size = dtype_size(from.dtype);
    if (rows && columns)
        cpu_cast_tile(to.data, to.dtype, to.column_stride * to_size, to.row_stride * to_size,
                      from.data, from.dtype, from.column_stride * from_size,
                      from.row_stride * from_size, columns, rows);
}

// Any strides and sizes. It uses the thread pool, unless it is called inside parallel_for.
ROUTINE(Status, gemm, const Gemm *problem) {
    if (problem->m == 0 || problem->n == 0)
        return STATUS_OK;
    Gemm p = *problem;
    p.alpha = factor_or_one(p.alpha);
    p.beta = factor_or_one(p.beta);
    if (scalar_equals(p.beta, 0))
        p.addend.data = NULL;
    return cpu_gemm_plain(&p);
}
