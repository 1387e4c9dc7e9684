// The loops of batch_norm.c, which includes this once for each `real`.

#define COEFFICIENTS(name) const real *name = (const real *)p->name + s.channel

// Squares are taken about the segment's own mean, so that no precision is lost to cancellation.
static void TYPED(sum_plane)(const Pass *p, Segment s, double *first, double *second) {
    const real *x = s.input, *grad = s.grad, center = ((const real *)p->center)[s.channel];
    if (grad) {
        *first += SUM_LINE(real, i, s.length, grad[i]);
        *second += SUM_LINE(real, i, s.length, grad[i] * (x[i] - center));
        return;
    }
    double sum = SUM_LINE(real, i, s.length, x[i] - center), gap = sum / (double)s.length;
    real mean = (real)(center + gap);
    double rounding = (double)mean - center - gap;
    *first += sum;
    *second += SUM_LINE(real, i, s.length, (x[i] - mean) * (x[i] - mean)) + sum * gap -
               rounding * rounding * (double)s.length;
}

static void TYPED(sum_across)(const Pass *p, Segment s, double *first, double *second) {
    const real *x = s.input, *grad = s.grad;
    COEFFICIENTS(center);
    if (grad) {
        SIMD for (int64_t i = 0; i < s.length; i++) {
            first[i] += grad[i];
            second[i] += grad[i] * (x[i] - center[i]);
        }
    } else {
        SIMD for (int64_t i = 0; i < s.length; i++) {
            double gap = x[i] - center[i];
            first[i] += gap;
            second[i] += gap * gap;
        }
    }
}

// `step` is constant: 0 within a plane, and 1 across channels.
INLINE void TYPED(map)(const Pass *p, Segment s, int64_t step) {
    const real *x = s.input, *grad = s.grad;
    real *out = s.out;
    COEFFICIENTS(center);
    COEFFICIENTS(scale);
    COEFFICIENTS(offset);
    COEFFICIENTS(grad_scale);
    real c = *center, k = *scale, b = *offset, g = *grad_scale;
    if (grad) {
        SIMD for (int64_t i = 0; i < s.length; i++) {
            out[i] = step ? ((x[i] - center[i]) * scale[i] + offset[i] + grad[i]) * grad_scale[i]
                          : ((x[i] - c) * k + b + grad[i]) * g;
        }
    } else {
        SIMD for (int64_t i = 0; i < s.length; i++) {
            out[i] = step ? (x[i] - center[i]) * scale[i] + offset[i] : (x[i] - c) * k + b;
        }
    }
}

static void TYPED(run_segment)(const Pass *p, Segment s, double *sums) {
    if (s.out && p->planar)
        TYPED(map)(p, s, 0);
    else if (s.out)
        TYPED(map)(p, s, 1);
    else if (p->planar)
        TYPED(sum_plane)(p, s, sums + s.channel, sums + p->slots + s.channel);
    else
        TYPED(sum_across)(p, s, sums + s.channel, sums + p->slots + s.channel);
}

#undef COEFFICIENTS
