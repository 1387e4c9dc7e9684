// The simple product, in the widest type of each kind: for integers, and for float64 and complex
// products that are small or have no OpenBLAS.
#include "generated/cpu/gemm/plain.h"

typedef struct {
    double real, imag;
} Pair;

static DType widest_dtype(DType dtype) {
    return is_complex(dtype) ? DTYPE_COMPLEX128 : is_floating(dtype) ? DTYPE_FLOAT64 : DTYPE_INT64;
}

// total = factors * rows, where `rows` is a contiguous count x length matrix.
static void combine_rows(DType wide, void *restrict total, const void *factors, const void *rows,
                         int64_t count, int64_t length) {
    memset(total, 0, length * dtype_size(wide));
    for (int64_t i = 0, at = 0; i < count; i++, at += length) {
        if (wide == DTYPE_INT64) {
            int64_t factor = ((const int64_t *)factors)[i];
            for (int64_t j = 0; j < length; j++)
                ((int64_t *)total)[j] += factor * ((const int64_t *)rows)[at + j];
        } else if (wide == DTYPE_FLOAT64) {
            double factor = ((const double *)factors)[i];
            for (int64_t j = 0; j < length; j++)
                ((double *)total)[j] += factor * ((const double *)rows)[at + j];
        } else {
            Pair factor = ((const Pair *)factors)[i], *sums = total;
            const Pair *row = (const Pair *)rows + at;
            for (int64_t j = 0; j < length; j++) {
                sums[j].real += factor.real * row[j].real - factor.imag * row[j].imag;
                sums[j].imag += factor.real * row[j].imag + factor.imag * row[j].real;
            }
        }
    }
}

// Here `b` is already wide and contiguous.
static Status multiply_rows(const void *context, int64_t begin, int64_t end) {
    const Gemm *p = context;
    DType wide = p->b.dtype;
    int64_t size = dtype_size(wide);
    SCRATCH char *buffer = TRY_SCRATCH(3 * p->n + p->k, size);
    Matrix product = row_major(buffer, wide, 0), addend = submatrix(product, 0, p->n),
           scaled = submatrix(addend, 0, p->n), row = submatrix(scaled, 0, p->n);
    Pair factors[2];
    scalar_store(factors, wide, p->alpha);
    scalar_store((char *)factors + size, wide, p->beta);
    bool plain = !p->addend.data && scalar_equals(p->alpha, 1);
    for (int64_t i = begin; i < end; i++) {
        cpu_copy_matrix(row, submatrix(p->a, i, 0), 1, p->k);
        combine_rows(wide, product.data, row.data, p->b.data, p->k, p->n);
        if (p->addend.data)
            cpu_copy_matrix(addend, submatrix(p->addend, i, 0), 1, p->n);
        if (!plain)
            combine_rows(wide, scaled.data, factors, product.data, p->addend.data ? 2 : 1, p->n);
        cpu_copy_matrix(submatrix(p->c, i, 0), plain ? product : scaled, 1, p->n);
    }
    return STATUS_OK;
}

ROUTINE(Status, gemm_plain, const Gemm *problem) {
    Gemm p = *problem;
    DType wide = widest_dtype(p.c.dtype);
    SCRATCH char *b = TRY_SCRATCH(p.k * p.n, dtype_size(wide));
    p.b = row_major(b, wide, p.n);
    cpu_copy_matrix(p.b, problem->b, p.k, p.n);
    return parallel_for(p.m, grain_for(p.k * p.n), multiply_rows, &p);
}
