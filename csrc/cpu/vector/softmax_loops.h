// The loops of softmax.c, for one type `real`. Each reads `x`, and `grad` in the backward pass,
// where `x` is the forward result. `out` may be `x`.

static void TYPED(forward_line)(real *out, const real *x, int64_t length, bool logarithm,
                                real *spare) {
    real top = FOLD_LINE(real, LARGER, -INFINITY, i, 0, length, x[i]); // a NaN spreads by the sum
    real *powers = logarithm ? spare : out;
    real total = SUM_LINE(real, i, length, powers[i] = scaled_exp(x[i] - top));
    if (logarithm) {
        real shift = log_of_scaled(total);
        SIMD for (int64_t i = 0; i < length; i++) out[i] = x[i] - top - shift;
    } else {
        real scale = 1 / total;
        SIMD for (int64_t i = 0; i < length; i++) out[i] *= scale;
    }
}

static void TYPED(backward_line)(real *out, const real *x, const real *grad, int64_t length,
                                 bool logarithm) {
    if (logarithm) {
        real total = SUM_LINE(real, i, length, grad[i]);
        SIMD for (int64_t i = 0; i < length; i++) out[i] = grad[i] - mt_exp(x[i]) * total;
    } else {
        real expected = SUM_LINE(real, i, length, grad[i] * x[i]);
        SIMD for (int64_t i = 0; i < length; i++) out[i] = x[i] * (grad[i] - expected);
    }
}

// These two work in place on WIDTH lines side by side.
static void TYPED(forward_columns)(real (*x)[WIDTH], int64_t length, bool logarithm) {
    real top[WIDTH], total[WIDTH] = {0};
    SIMD for (int j = 0; j < WIDTH; j++) top[j] = -INFINITY;
    for (int64_t i = 0; i < length; i++)
        SIMD for (int j = 0; j < WIDTH; j++) top[j] = LARGER(top[j], x[i][j]);
    if (logarithm) {
        for (int64_t i = 0; i < length; i++)
            SIMD for (int j = 0; j < WIDTH; j++) total[j] += scaled_exp(x[i][j] -= top[j]);
        SIMD for (int j = 0; j < WIDTH; j++) total[j] = log_of_scaled(total[j]);
        for (int64_t i = 0; i < length; i++)
            SIMD for (int j = 0; j < WIDTH; j++) x[i][j] -= total[j];
    } else {
        for (int64_t i = 0; i < length; i++)
            SIMD for (int j = 0; j < WIDTH; j++) total[j] += x[i][j] = scaled_exp(x[i][j] - top[j]);
        SIMD for (int j = 0; j < WIDTH; j++) total[j] = 1 / total[j];
        for (int64_t i = 0; i < length; i++)
            SIMD for (int j = 0; j < WIDTH; j++) x[i][j] *= total[j];
    }
}

static void TYPED(backward_columns)(real (*x)[WIDTH], real (*grad)[WIDTH], int64_t length,
                                    bool logarithm) {
    real total[WIDTH] = {0};
    if (logarithm) {
        for (int64_t i = 0; i < length; i++)
            SIMD for (int j = 0; j < WIDTH; j++) total[j] += grad[i][j];
        for (int64_t i = 0; i < length; i++)
            SIMD for (int j = 0; j < WIDTH; j++) x[i][j] = grad[i][j] - mt_exp(x[i][j]) * total[j];
    } else {
        for (int64_t i = 0; i < length; i++)
            SIMD for (int j = 0; j < WIDTH; j++) total[j] += grad[i][j] * x[i][j];
        for (int64_t i = 0; i < length; i++)
            SIMD for (int j = 0; j < WIDTH; j++) x[i][j] *= grad[i][j] - total[j];
    }
}

static void TYPED(compute)(const Job *job, void *out, void *x, void *grad, void *spare) {
    if (job->width == 1 && grad)
        TYPED(backward_line)(out, x, grad, job->length, job->logarithm);
    else if (job->width == 1)
        TYPED(forward_line)(out, x, job->length, job->logarithm, spare);
    else if (grad)
        TYPED(backward_columns)(x, grad, job->length, job->logarithm);
    else
        TYPED(forward_columns)(x, job->length, job->logarithm);
}
