// Chooses who computes a matrix product, and shares it among the threads.
#include "generated/cpu/gemm/gemm.h"

#include "cpu/gemm/openblas.h"
#include "cpu/isa.h"
#include "cpu/onednn.h"

enum {
    THREAD_WORK = 128 * 1024, // multiply-adds that pay for another thread
    READ_WORK = 8,    // the multiply-adds that take as long as fetching an operand's element
    COLUMN_UNIT = 16, // threads share no cache line of `c`
    ROW_UNIT = 2,
};

// The multiply-adds from which a library is worth its loading and its call. In float32 our own
// kernel is ahead or level below that, and the libraries know more processors' caches above it.
enum { BLAS_WORK = 1 << 12, NATIVE_16_BIT_WORK = 1 << 20, FLOAT32_LIBRARY_WORK = 1 << 29 };
enum { LIBRARY_SIDE = 256 }; // they are slower on a float32 product that is thinner than this

typedef Status (*SerialGemm)(const Gemm *problem);

typedef struct {
    const Gemm *problem;
    SerialGemm multiply;
    int64_t height, width, across; // of the parts of `c`
} Grid;

static Status multiply_parts(const void *context, int64_t begin, int64_t end) {
    const Grid *grid = context;
    const Gemm *p = grid->problem;
    for (int64_t index = begin; index < end; index++) {
        int64_t i = index / grid->across * grid->height, j = index % grid->across * grid->width;
        Gemm part =
            product_part(p, i, j, min_int(grid->height, p->m - i), min_int(grid->width, p->n - j));
        TRY_STATUS(grid->multiply(&part));
    }
    return STATUS_OK;
}

static inline double part_cost(int64_t rows, int64_t columns) {
    return (double)rows * (double)columns + READ_WORK * (double)(rows + columns);
}

// Each thread gets a rectangle of `c` and all of its terms, so threads never wait for each other.
static Status multiply_in_parallel(const Gemm *p, SerialGemm multiply) {
    double shares = part_cost(p->m, p->n) * (double)p->k / THREAD_WORK;
    int threads = shares < 2 ? 1 : available_threads();
    if (threads == 1)
        return multiply(p);
    if (shares < threads)
        threads = (int)shares;
    Grid grid = {p, multiply, p->m, p->n, 1};
    for (int down = threads; down >= 1; down--) {
        int64_t height = min_int(round_up(ceil_div(p->m, down), ROW_UNIT), p->m);
        int64_t width = min_int(round_up(ceil_div(p->n, threads / down), COLUMN_UNIT), p->n);
        if (part_cost(height, width) < part_cost(grid.height, grid.width))
            grid.height = height, grid.width = width;
    }
    grid.across = ceil_div(p->n, grid.width);
    return parallel_for(ceil_div(p->m, grid.height) * grid.across, 1, multiply_parts, &grid);
}

enum { DOT_PART = 16384 };

typedef struct {
    const Gemm *problem;
    float *sums;
} Dot;

static Status add_dot_parts(const void *context, int64_t begin, int64_t end) {
    const Dot *dot = context;
    const Gemm *p = dot->problem;
    for (int64_t i = begin, at = i * DOT_PART; i < end; i++, at += DOT_PART)
        TRY_STATUS(
            cpu_gemm_row(&(Gemm){1, 1, min_int(DOT_PART, p->k - at), submatrix(p->a, 0, at),
                                 submatrix(p->b, at, 0), row_major(dot->sums + i, DTYPE_FLOAT32, 1),
                                 .alpha = scalar_int(1), .beta = scalar_int(1)}));
    return STATUS_OK;
}

// With a single result, the threads share the terms. The parts depend on the length alone.
static Status long_dot(const Gemm *p) {
    Gemm total = *p;
    total.k = ceil_div(p->k, DOT_PART);
    SCRATCH float *sums = TRY_SCRATCH(total.k, sizeof(float));
    TRY_STATUS(parallel_for(total.k, 2, add_dot_parts, &(Dot){p, sums}));
    total.a = (Matrix){&(float){1}, DTYPE_FLOAT32, 0, 0};
    total.b = row_major(sums, DTYPE_FLOAT32, 1);
    return cpu_gemm_row(&total);
}

static inline double work_of(const Gemm *p) { return (double)p->m * (double)p->n * (double)p->k; }

static bool suits_openblas(const Gemm *p) {
    return is_inexact(p->c.dtype) && p->a.dtype == p->c.dtype && p->b.dtype == p->c.dtype &&
           work_of(p) > BLAS_WORK && (p->m | p->n | p->k) <= INT32_MAX && openblas_available();
}

static Status multiply_floats(const Gemm *p) {
    bool native = cpu_isa == ISA_AVX512 && p->a.dtype != DTYPE_FLOAT32 && p->m > 1 &&
                  work_of(p) >= NATIVE_16_BIT_WORK && onednn_is_native(p->a.dtype);
    bool done = false;
    if (!native)
        TRY_STATUS(cpu_gemm_thin(p, &done));
    if (done)
        return STATUS_OK;
    if (p->m == 1 && (p->b.row_stride == 1 || p->b.column_stride == 1))
        return p->n == 1 && p->k >= 4 * DOT_PART ? long_dot(p)
                                                 : multiply_in_parallel(p, cpu_gemm_row);
    bool large = p->a.dtype == DTYPE_FLOAT32 && work_of(p) >= FLOAT32_LIBRARY_WORK &&
                 min_int(p->m, p->n) >= LIBRARY_SIDE;
    if (cpu_isa == ISA_AVX2 && p->a.column_stride == 1) // measured: ours stays level or ahead
        large = false;
    if (large || native)
        TRY_STATUS(cpu_gemm_onednn(p, &done));
    if (done)
        return STATUS_OK;
    bool by_openblas = large && !onednn_available() && suits_openblas(p);
    return multiply_in_parallel(p, by_openblas ? openblas_gemm : cpu_gemm_blocks);
}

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
    bool by_columns = problem->n == 1 || (problem->m > 1 && problem->c.row_stride == 1 &&
                                          problem->c.column_stride != 1);
    Gemm p = by_columns ? transposed_product(problem) : *problem;
    p.alpha = factor_or_one(p.alpha);
    p.beta = factor_or_one(p.beta);
    if (scalar_equals(p.beta, 0))
        p.addend.data = NULL;
    if (scalar_equals(p.alpha, 0)) // as in BLAS, NaN in the factors then does not spread
        p.k = 0;
    if (p.k == 0 || arithmetic_dtype(p.c.dtype) != DTYPE_FLOAT32)
        return suits_openblas(&p) ? multiply_in_parallel(&p, openblas_gemm) : cpu_gemm_plain(&p);
    return multiply_floats(&p);
}
