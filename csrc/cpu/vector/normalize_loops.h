// The loops of normalize.c, for one type `real`. Each takes `rows` packed rows, the first of which
// is number `first`. A row's statistics are its mean and the reciprocal of its deviation.

// One statistic is found for all rows before the next, so that short rows overlap in the processor.
static void TYPED(measure)(const Job *job, const real *x, int64_t first, int64_t rows) {
    real(*statistics)[2] = (real(*)[2])job->statistics->data + first;
    int64_t length = job->length;
    for (int64_t r = 0; r < rows; r++)
        statistics[r][0] =
            job->norm.centered ? SUM_LINE(real, i, length, x[r * length + i]) / length : 0;
    for (int64_t r = 0; r < rows; r++, x += length) {
        real mean = statistics[r][0];
        real variance = SUM_LINE(real, i, length, (x[i] - mean) * (x[i] - mean)) / length;
        statistics[r][1] = 1 / mt_sqrt(variance + (real)job->norm.eps);
    }
}

static void TYPED(forward)(const Job *job, void *result, const void *input, int64_t first,
                           int64_t rows) {
    const real *x = input, *statistics = (real *)job->statistics->data + 2 * first;
    real *out = result;
    int64_t channels = job->norm.channels, repeat = job->norm.repeat, length = job->length;
    TYPED(measure)(job, x, first, rows);
    for (int64_t r = 0; r < rows; r++, x += length, out += length) {
        int64_t offset = parameter_offset(job, first + r);
        const real *weight = (real *)job->weight + offset, *bias = (real *)job->bias + offset;
        real mean = statistics[2 * r], scale = statistics[2 * r + 1];
        if (repeat == 1) {
            SIMD for (int64_t i = 0; i < length; i++) out[i] =
                mt_fma((x[i] - mean) * scale, weight[i], bias[i]);
            continue;
        }
        for (int64_t c = 0; c < channels; c++) {
            real slope = scale * weight[c], shift = bias[c];
            SIMD for (int64_t i = c * repeat; i < (c + 1) * repeat; i++) out[i] =
                mt_fma(x[i] - mean, slope, shift);
        }
    }
}

// With y the normalised row and g = grad * weight: dx = scale * (g - mean(g) - y * mean(g * y)).
// `sums` gathers the gradients of the weight and then of the bias.
static void TYPED(backward)(const Job *job, void *result, void *sums, const void *gradient,
                            const void *input, int64_t first, int64_t rows) {
    const real *x = input, *grad = gradient;
    const real *statistics = (real *)job->statistics->data + 2 * first;
    real *out = result;
    int64_t channels = job->norm.channels, repeat = job->norm.repeat, length = job->length;
    for (int64_t r = 0; r < rows; r++, x += length, grad += length, out += length) {
        int64_t offset = parameter_offset(job, first + r);
        const real *weight = (real *)job->weight + offset;
        real *weight_sum = (real *)sums + offset, *bias_sum = weight_sum + job->parameters;
        real mean = statistics[2 * r], scale = statistics[2 * r + 1];
        double total = 0, moment = 0;
        if (repeat == 1) {
            total = SUM_LINE(real, i, length, grad[i] * weight[i]);
            moment = SUM_LINE(real, i, length, grad[i] * weight[i] * (x[i] - mean));
        }
        for (int64_t c = 0; repeat > 1 && c < channels; c++) {
            const real *g = grad + c * repeat, *v = x + c * repeat;
            double plain = SUM_LINE(real, i, repeat, g[i]);
            double weighted = SUM_LINE(real, i, repeat, g[i] * (v[i] - mean));
            weight_sum[c] += weighted * scale;
            bias_sum[c] += plain;
            total += plain * weight[c];
            moment += weighted * weight[c];
        }
        real level = job->norm.centered ? total / length : 0, tilt = moment * scale / length;
        if (repeat == 1) {
            SIMD for (int64_t i = 0; i < length; i++) {
                real y = (x[i] - mean) * scale, g = grad[i];
                weight_sum[i] = mt_fma(g, y, weight_sum[i]);
                bias_sum[i] += g;
                out[i] = scale * (g * weight[i] - mt_fma(y, tilt, level));
            }
        }
        for (int64_t c = 0; repeat > 1 && c < channels; c++) {
            real w = weight[c];
            SIMD for (int64_t i = c * repeat; i < (c + 1) * repeat; i++) out[i] =
                scale * (grad[i] * w - mt_fma((x[i] - mean) * scale, tilt, level));
        }
    }
}
