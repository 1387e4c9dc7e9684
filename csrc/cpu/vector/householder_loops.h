// The loops of householder.c, which includes this once for each `real`.

#define Pack TYPED(Pack)
#define LANES (PACK_BYTES / (int64_t)sizeof(real))

typedef real Pack __attribute__((vector_size(PACK_BYTES), aligned(sizeof(real))));

// Reflects `count` neighbouring columns in `vector`. Rows top..packed go singly, the rest in packs.
INLINE void TYPED(reflect_columns)(real *columns, int count, const real *vector, int64_t m,
                                   int64_t top, int64_t packed, real tau) {
    Pack sums[4] = {0};
    real along[4];
    for (int64_t i = packed; i < m; i += LANES)
        for (int c = 0; c < count; c++)
            sums[c] += *(const Pack *)(vector + i) * *(const Pack *)(columns + c * m + i);
    for (int c = 0; c < count; c++) {
        real *column = columns + c * m;
        along[c] = 0;
        for (int l = 0; l < LANES / 2; l++)
            along[c] += sums[c][l] + sums[c][l + LANES / 2];
        for (int64_t i = top; i < packed; i++)
            along[c] += vector[i] * column[i];
        along[c] *= tau;
        for (int64_t i = top; i < packed; i++) {
            column[i] -= along[c] * vector[i];
            __asm__(""); // too few to be worth vectorising
        }
    }
    for (int64_t i = packed; i < m; i += LANES) {
        Pack part = *(const Pack *)(vector + i);
        for (int c = 0; c < count; c++)
            *(Pack *)(columns + c * m + i) -= along[c] * part;
    }
}

// Reflects the columns after `j` in the vector that column `j` holds below the diagonal. Meanwhile
// the vector has its leading 1, and where there is room, zeros above that to make whole packs.
static void TYPED(reflect)(real *a, int64_t m, int64_t n, int64_t j, real tau) {
    if (tau == 0)
        return;
    real *vector = a + j * m, hidden[LANES];
    int64_t packed = m - round_up(m - j, LANES), c = j + 1;
    packed += packed < 0 ? LANES : 0;
    int64_t top = min_int(packed, j);
    for (int64_t i = top; i <= j; i++) {
        hidden[i - top] = vector[i];
        vector[i] = i == j;
    }
    for (; c + 4 <= n; c += 4)
        TYPED(reflect_columns)(a + c * m, 4, vector, m, top, packed, tau);
    for (; c < n; c++)
        TYPED(reflect_columns)(a + c * m, 1, vector, m, top, packed, tau);
    for (int64_t i = top; i <= j; i++)
        vector[i] = hidden[i - top];
}

static double TYPED(length)(const real *x, int64_t count) {
    double squares = SUM_LINE(double, i, count, (double)x[i] * x[i]), length = 0;
    if (squares > 0x1p-900 && squares < INFINITY)
        return sqrt(squares);
    for (int64_t i = 0; i < count; i++)
        length = hypot(length, (double)x[i]);
    return length;
}

static void TYPED(factor)(real *a, int64_t m, int64_t n, int64_t steps, real *tau) {
    for (int64_t j = 0; j < steps; j++) {
        real *column = a + j * m;
        double below = TYPED(length)(column + j + 1, m - j - 1), first = column[j];
        tau[j] = 0;
        if (below == 0)
            continue;
        double diagonal = -copysign(hypot(first, below), first);
        tau[j] = (real)((diagonal - first) / diagonal);
        column[j] = (real)diagonal;
        SIMD for (int64_t i = j + 1; i < m; i++) column[i] = (real)(column[i] / (first - diagonal));
        TYPED(reflect)(a, m, n, j, tau[j]);
    }
}

static void TYPED(expand)(real *a, int64_t m, int64_t n, int64_t steps, const real *scales) {
    for (int64_t j = n - 1; j >= 0; j--) {
        real tau = j < steps ? scales[j] : 0, *column = a + j * m;
        TYPED(reflect)(a, m, n, j, tau);
        memset(column, 0, (j < steps ? j : m) * sizeof(real));
        column[j] = 1 - tau;
        if (j < steps)
            SIMD for (int64_t i = j + 1; i < m; i++) column[i] *= -tau;
    }
}

#undef Pack
