// Fourier transforms of many short lines, one in each lane of a vector. That is several times
// faster than NumPy, which serves all other cases.
#include "generated/cpu/vector/fourier.h"

#include <math.h>

#include "cpu/lines.h"

enum { IN, OUT, LARGEST_RADIX = 127 };

typedef struct {
    double re, im;
} Root;

typedef struct {
    Lines lines;
    bool inverse, from_real, to_real;
    double factor;
    int64_t points;    // of the complex transform: two real numbers make one
    const Root *roots; // exp(-2 pi i k / length) for each k below the length
    int64_t columns;   // if not 0, the lines are a grid's columns, and the twiddles are wanted:
    const Root *fine;  // exp(-2 pi i k / (length * columns)) for each k below `columns`
} Job;

// Copies `rows` of `columns` reals. Each side has its bytes between columns, and between rows.
static void copy_tile(DType dtype, void *target, int64_t target_stride, int64_t target_step,
                      const void *source, int64_t source_stride, int64_t source_step,
                      int64_t columns, int64_t rows) {
    cpu_cast_tile(target, dtype, target_stride, target_step, source, dtype, source_stride,
                  source_step, columns, rows);
}

#define real float
#include "cpu/vector/fourier_loops.h"
#undef real
#define real double
#include "cpu/vector/fourier_loops.h"
#undef real

// Later quarters or halves of the circle are turned copies, so 1, i and -1 are exact.
static void fill_roots(Root *roots, int64_t count) {
    int64_t computed = count % 4 == 0 ? count / 4 : count % 2 == 0 ? count / 2 : count;
    for (int64_t k = 0; k < computed; k++) {
        double angle = 2 * M_PI * (double)(2 * k > count ? k - count : k) / (double)count;
        roots[k] = (Root){cos(angle), -sin(angle)};
    }
    for (int64_t k = computed; k < count; k++) {
        Root root = roots[k - computed];
        roots[k] = count % 4 == 0 ? (Root){root.im, -root.re} : (Root){-root.re, -root.im};
    }
}

// Transforms along `dim` and multiplies by `factor`. The arrays are of 32- or 64-bit parts, are not
// empty, and may be the same. The length has no prime factor above 127. If one is real, its length is
// even, the other is the first half of its spectrum, and that decides the direction.
//
// With `twiddled`, `in` is contiguous and `dim` is its last but one. Element [k, j] of the result is
// then turned by k j / (rows * columns) of a circle, so that transforming the rows next transforms
// the whole grid as one line.
KERNEL(fourier_lines, Out out, In in, int dim, bool inverse, double factor, bool twiddled) {
    Job job = {.inverse = inverse,
               .from_real = !is_complex(in->dtype),
               .to_real = !is_complex(out->dtype),
               .factor = factor,
               .columns = twiddled ? in->sizes[dim + 1] : 0};
    int64_t length = (job.to_real ? out : in)->sizes[dim];
    SCRATCH Root *roots = TRY_SCRATCH(length + job.columns, sizeof(Root));
    fill_roots(roots, length);
    for (int64_t k = 0; k < job.columns; k++) {
        double angle = 2 * M_PI * (double)k / (double)(length * job.columns);
        roots[length + k] = (Root){cos(angle), -sin(angle)};
    }
    job.roots = roots;
    job.fine = roots + length;
    job.points = job.from_real || job.to_real ? length / 2 : length;
    lines_init(&job.lines, dim, 2, (const Array *[]){in, out});
    return parallel_for(job.lines.starts.numel, max_int(grain_for(2 * length), 4),
                        real_dtype(out->dtype) == DTYPE_FLOAT32 ? transform_lines_float
                                                                : transform_lines_double,
                        &job);
}
