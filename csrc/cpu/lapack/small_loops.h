// Included by small.h once for each `real`. The operands and results are those of LAPACK.

static int PASTE(small_cholesky_, real)(void *matrix, int n, bool upper) {
    real *a = matrix;
    int64_t down = upper ? n : 1, across = upper ? 1 : n; // the steps through a lower factor
    for (int j = 0; j < n; j++) {
        real *pivot = a + j * (down + across);
        for (int i = j; i < n; i++) {
            real rest = a[i * down + j * across];
            for (int k = 0; k < j; k++)
                rest -= a[i * down + k * across] * a[j * down + k * across];
            if (i == j && !(rest > 0)) {
                *pivot = rest;
                return j + 1;
            }
            a[i * down + j * across] = i == j ? (real)sqrt((double)rest) : rest / *pivot;
        }
    }
    return 0;
}

INLINE int PASTE(eliminate_, real)(real *a, int64_t m, int64_t n, int *pivots) {
    int info = 0;
    _Pragma("GCC unroll 4") for (int j = 0; j < min_int(m, n); j++) {
        real *column = a + j * m;
        int best = j;
        for (int i = j + 1; i < m; i++)
            best = fabs((double)column[i]) > fabs((double)column[best]) ? i : best;
        pivots[j] = best + 1;
        if (column[best] == 0) {
            info = info ? info : j + 1;
            continue;
        }
        for (int k = 0; k < n; k++) {
            real moved = a[j + k * m];
            a[j + k * m] = a[best + k * m];
            a[best + k * m] = moved;
        }
        for (int i = j + 1; i < m; i++) {
            column[i] /= column[j];
            for (int k = j + 1; k < n; k++)
                a[i + k * m] -= column[i] * a[j + k * m];
        }
    }
    return info;
}

// The sizes of geometry are unrolled.
static int PASTE(small_lu_, real)(void *matrix, int64_t m, int64_t n, int *pivots) {
    return m == 3 && n == 3   ? PASTE(eliminate_, real)(matrix, 3, 3, pivots)
           : m == 4 && n == 4 ? PASTE(eliminate_, real)(matrix, 4, 4, pivots)
                              : PASTE(eliminate_, real)(matrix, m, n, pivots);
}

// X A = B is solved as its transpose.
static void PASTE(small_substitute_, real)(const void *triangle, void *sides, int64_t n,
                                           int64_t count, TriangularSystem system) {
    const real *a = triangle;
    real *b = sides;
    bool flipped = system.transposed == system.left, backward = system.upper != flipped;
    int64_t down = flipped ? n : 1, across = flipped ? 1 : n;
    int64_t along = system.left ? 1 : count, between = system.left ? n : 1;
    for (int64_t done = 0; done < n; done++) {
        int64_t i = backward ? n - 1 - done : done, first = backward ? i + 1 : 0;
        for (real *x = b; x < b + count * between; x += between) {
            real rest = x[i * along];
            for (int64_t k = first; k < first + done; k++)
                rest -= a[i * down + k * across] * x[k * along];
            x[i * along] = system.unit_diagonal ? rest : rest / a[i * (n + 1)];
        }
    }
}
