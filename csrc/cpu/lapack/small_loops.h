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

static int PASTE(small_lu_, real)(void *matrix, int64_t m, int64_t n, int *pivots) {
    real *a = matrix;
    int info = 0;
    for (int j = 0; j < min_int(m, n); j++) {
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

// Reflects the columns after `j` in the Householder vector that column `j` holds.
static void PASTE(small_reflect_, real)(real *a, int64_t m, int64_t n, int64_t j, real tau) {
    const real *vector = a + j * m;
    for (real *column = a + (j + 1) * m; tau != 0 && column < a + n * m; column += m) {
        real along = column[j];
        for (int64_t i = j + 1; i < m; i++)
            along += vector[i] * column[i];
        column[j] -= tau * along;
        for (int64_t i = j + 1; i < m; i++)
            column[i] -= tau * along * vector[i];
    }
}

static int PASTE(small_qr_, real)(void *matrix, int64_t m, int64_t n, void *scales) {
    real *a = matrix, *tau = scales;
    for (int64_t j = 0; j < min_int(m, n); j++) {
        real *column = a + j * m;
        double below = 0, first = column[j];
        for (int64_t i = j + 1; i < m; i++)
            below = hypot(below, (double)column[i]);
        tau[j] = 0;
        if (below == 0)
            continue;
        double diagonal = -copysign(hypot(first, below), first);
        tau[j] = (real)((diagonal - first) / diagonal);
        column[j] = (real)diagonal;
        for (int64_t i = j + 1; i < m; i++)
            column[i] = (real)(column[i] / (first - diagonal));
        PASTE(small_reflect_, real)(a, m, n, j, tau[j]);
    }
    return 0;
}

static int PASTE(small_expand_, real)(void *matrix, int64_t m, int64_t n, int64_t count,
                                      const void *scales) {
    real *a = matrix;
    for (int64_t j = n - 1; j >= 0; j--) {
        real tau = j < count ? ((const real *)scales)[j] : 0, *column = a + j * m;
        PASTE(small_reflect_, real)(a, m, n, j, tau);
        for (int64_t i = 0; i < m; i++)
            column[i] = i == j ? 1 - tau : i > j && j < count ? -tau * column[i] : 0;
    }
    return 0;
}
