// The loops of fourier.c, which includes this once for each `real`.

#define TYPED(name) PASTE(name##_, real)
#define Lanes TYPED(Lanes)
#define Point TYPED(Point)
#define LANES (VECTOR_BYTES / (int64_t)sizeof(real))

typedef real Lanes __attribute__((vector_size(VECTOR_BYTES), aligned(16)));

typedef struct {
    Lanes re, im;
} Point;

#define ADD(a, b) ((Point){(a).re + (b).re, (a).im + (b).im})
#define SUB(a, b) ((Point){(a).re - (b).re, (a).im - (b).im})
#define ADD_TIMES_I(a, b) ((Point){(a).re - (b).im, (a).im + (b).re})
#define SUB_TIMES_I(a, b) ((Point){(a).re + (b).im, (a).im - (b).re})
#define SCALE(a, k) ((Point){(a).re * (real)(k), (a).im * (real)(k)})
#define MIX(a, j, b, k) ADD(SCALE(a, j), SCALE(b, k))
#define TURN(a, c, s) ((Point){(a).re * (c) - (a).im * (s), (a).re * (s) + (a).im * (c)})

// The transform of `radix` points, in place.
INLINE void TYPED(butterfly)(Point *x, int radix) {
    Point first = x[0];
    if (radix == 2) {
        x[0] = ADD(first, x[1]);
        x[1] = SUB(first, x[1]);
    } else if (radix == 3) {
        Point sum = ADD(x[1], x[2]), gap = SCALE(SUB(x[1], x[2]), sqrt(0.75));
        Point middle = SUB(first, SCALE(sum, 0.5));
        x[0] = ADD(first, sum);
        x[1] = SUB_TIMES_I(middle, gap);
        x[2] = ADD_TIMES_I(middle, gap);
    } else if (radix == 4) {
        Point even = ADD(first, x[2]), even_gap = SUB(first, x[2]);
        Point odd = ADD(x[1], x[3]), odd_gap = SUB(x[1], x[3]);
        x[0] = ADD(even, odd);
        x[1] = SUB_TIMES_I(even_gap, odd_gap);
        x[2] = SUB(even, odd);
        x[3] = ADD_TIMES_I(even_gap, odd_gap);
    } else {
        const double cos1 = cos(0.4 * M_PI), sin1 = sin(0.4 * M_PI);
        const double cos2 = cos(0.8 * M_PI), sin2 = sin(0.8 * M_PI);
        Point outer = ADD(x[1], x[4]), outer_gap = SUB(x[1], x[4]);
        Point inner = ADD(x[2], x[3]), inner_gap = SUB(x[2], x[3]);
        Point one = ADD(first, MIX(outer, cos1, inner, cos2));
        Point two = ADD(first, MIX(outer, cos2, inner, cos1));
        Point one_gap = MIX(outer_gap, sin1, inner_gap, sin2);
        Point two_gap = MIX(outer_gap, sin2, inner_gap, -sin1);
        x[0] = ADD(first, ADD(outer, inner));
        x[1] = SUB_TIMES_I(one, one_gap);
        x[2] = SUB_TIMES_I(two, two_gap);
        x[3] = ADD_TIMES_I(two, two_gap);
        x[4] = ADD_TIMES_I(one, one_gap);
    }
}

// One of Stockham's passes, which leave the result in order: each of `count` interleaved
// transforms becomes `radix` shorter ones.
INLINE void TYPED(split)(const Job *job, Point *to, const Point *from, int64_t count, int radix) {
    int64_t part = job->points / radix;
    for (int64_t start = 0; start < part; start += count) {
        real cosines[5], sines[5];
        for (int j = 1; j < radix; j++) {
            Root root = job->roots[j * start << (job->from_real | job->to_real)];
            cosines[j] = (real)root.re, sines[j] = (real)root.im;
        }
        for (int64_t i = 0; i < count; i++) {
            Point x[5];
            for (int j = 0; j < radix; j++) {
                const Point *in = &from[start + i + j * part];
                x[j].re = in->re, x[j].im = in->im;
            }
            TYPED(butterfly)(x, radix);
            for (int j = 0; j < radix; j++) {
                Point y = j && start ? TURN(x[j], cosines[j], sines[j]) : x[j];
                Point *out = &to[radix * start + i + j * count];
                out->re = y.re, out->im = y.im;
            }
        }
    }
}

// The same for a larger prime, by the definition. Mirrored points share their products.
static void TYPED(split_by_prime)(const Job *job, Point *to, const Point *from, int64_t count,
                                  int radix) {
    int64_t part = job->points / radix, spacing = 1 << (job->from_real | job->to_real);
    real cosines[LARGEST_RADIX], sines[LARGEST_RADIX];
    for (int j = 0; j < radix; j++) {
        Root root = job->roots[j * part * spacing];
        cosines[j] = (real)root.re, sines[j] = (real)root.im;
    }
    Point sums[LARGEST_RADIX / 2 + 1], gaps[LARGEST_RADIX / 2 + 1];
    for (int64_t at = 0; at < part; at++) {
        int64_t start = at - at % count;
        Point *out = &to[radix * start + at % count], total = from[at];
        for (int j = 1; j <= radix / 2; j++) {
            sums[j] = ADD(from[at + j * part], from[at + (radix - j) * part]);
            gaps[j] = SUB(from[at + j * part], from[at + (radix - j) * part]);
            total = ADD(total, sums[j]);
        }
        out[0] = total;
        for (int k = 1; k <= radix / 2; k++) {
            Point even = from[at], odd = {{0}, {0}};
            for (int j = 1, turn = k; j <= radix / 2; j++) {
                even = ADD(even, SCALE(sums[j], cosines[turn]));
                odd = ADD(odd, SCALE(gaps[j], sines[turn]));
                turn += turn + k < radix ? k : k - radix;
            }
            Root low = job->roots[k * start * spacing];
            Root high = job->roots[(radix - k) * start * spacing];
            out[k * count] = TURN(ADD_TIMES_I(even, odd), (real)low.re, (real)low.im);
            out[(radix - k) * count] = TURN(SUB_TIMES_I(even, odd), (real)high.re, (real)high.im);
        }
    }
}

// From half of a real line's spectrum to that of its pairs. The ends count as real.
static void TYPED(pair)(const Job *job, Point *to, const Point *from) {
    to[0] = (Point){from[0].re + from[job->points].re, from[0].re - from[job->points].re};
    for (int64_t k = 1; k < job->points; k++) {
        const Point *mirror = &from[job->points - k];
        Point even = {from[k].re + mirror->re, from[k].im - mirror->im};
        Point odd = {from[k].re - mirror->re, from[k].im + mirror->im};
        odd = TURN(odd, (real)job->roots[k].re, (real)-job->roots[k].im);
        to[k].re = even.re - odd.im;
        to[k].im = even.im + odd.re;
    }
}

// From the transform of the pairs of a real line to half of the line's own spectrum.
static void TYPED(unpair)(const Job *job, Point *to, const Point *from) {
    real factor = (real)job->factor, half = factor / 2;
    to[0] = (Point){(from[0].re + from[0].im) * factor, {0}};
    to[job->points] = (Point){(from[0].re - from[0].im) * factor, {0}};
    for (int64_t k = 1; k < job->points; k++) {
        const Point *mirror = &from[job->points - k];
        Point even = {from[k].re + mirror->re, from[k].im - mirror->im};
        Point odd = {from[k].re - mirror->re, from[k].im + mirror->im};
        odd = TURN(odd, (real)job->roots[k].re, (real)job->roots[k].im);
        to[k].re = (even.re + odd.im) * half;
        to[k].im = (even.im - odd.re) * half;
    }
}

// Returns whichever of the two buffers holds the result.
static Point *TYPED(transform)(const Job *job, Point *x, Point *spare) {
    for (int64_t count = 1; count < job->points;) {
        int64_t left = job->points / count;
        int radix = left % 4 == 0 ? 4 : 2;
        while (left % radix)
            radix++;
        switch (radix) {
        case 2: TYPED(split)(job, spare, x, count, 2); break;
        case 3: TYPED(split)(job, spare, x, count, 3); break;
        case 4: TYPED(split)(job, spare, x, count, 4); break;
        case 5: TYPED(split)(job, spare, x, count, 5); break;
        default: TYPED(split_by_prime)(job, spare, x, count, radix);
        }
        Point *done = spare;
        spare = x;
        x = done;
        count *= radix;
    }
    if (job->from_real)
        TYPED(unpair)(job, spare, x);
    else if (!job->inverse && job->factor == 1)
        return x;
    else // the inverse is the same but for the sign of the frequencies
        for (int64_t k = 0; k < job->points; k++) {
            const Point *in = &x[job->inverse && k ? job->points - k : k];
            spare[k].re = in->re * (real)job->factor, spare[k].im = in->im * (real)job->factor;
        }
    return spare;
}

// Turns the transforms of a grid's columns from `first` on. An angle is whole steps of a column's own
// roots, and a remainder.
static void TYPED(twiddle)(const Job *job, Point *x, int64_t first, int64_t count) {
    double sign = job->inverse ? -1 : 1;
    for (int64_t l = 0; l < count; l++) {
        for (int64_t k = 0, whole = 0, rest = 0; k < job->points; k++) {
            Root a = job->roots[whole], b = job->fine[rest];
            double cosine = a.re * b.re - a.im * b.im, sine = sign * (a.re * b.im + a.im * b.re);
            real *lane = (real *)&x[k] + l;
            double re = lane[0], im = lane[LANES];
            lane[0] = (real)(re * cosine - im * sine),
            lane[LANES] = (real)(re * sine + im * cosine);
            rest += first + l;
            bool carry = rest >= job->columns;
            whole += carry;
            rest -= carry * job->columns;
        }
    }
}

// Copies `count` lines of an operand into the lanes or out of them.
INLINE void TYPED(move)(const Job *job, int operand, Point *x, char *data, int64_t spacing,
                        int64_t count) {
    int64_t length = job->lines.lengths[operand], stride = job->lines.strides[operand];
    DType dtype = job->lines.starts.dtypes[operand], part = real_dtype(dtype);
    if (is_complex(dtype) && stride != 2 * sizeof(real)) {
        for (int64_t k = 0; k < length; k++)
            for (int64_t l = 0; l < count; l++) {
                real *pair = (real *)(data + k * stride + l * spacing), *lane = (real *)&x[k] + l;
                if (operand == IN)
                    lane[0] = pair[0], lane[LANES] = pair[1];
                else
                    pair[0] = lane[0], pair[1] = lane[LANES];
            }
        return;
    }
    if (is_complex(dtype))
        length *= 2, stride /= 2;
    if (operand == IN)
        copy_tile(part, x, sizeof(real), VECTOR_BYTES, data, spacing, stride, count, length);
    else
        copy_tile(part, data, stride, spacing, x, VECTOR_BYTES, sizeof(real), length, count);
}

static Status TYPED(transform_lines)(const void *context, int64_t begin, int64_t end) {
    const Job *job = context;
    int64_t room = job->points + 1;
    SCRATCH Point *x = TRY_SCRATCH(2 * room, sizeof(Point));
    Runs run;
    for (runs_init(&run, &job->lines.starts, begin, end); runs_next(&run);) {
        for (int64_t line = 0; line < run.length; line += LANES) {
            int64_t count = min_int(LANES, run.length - line);
            if (count < LANES) // stale bits might be denormal, and slow
                memset(x, 0, room * sizeof(Point));
            TYPED(move)(job, IN, x, run.data[IN] + line * run.strides[IN], run.strides[IN], count);
            if (job->to_real)
                TYPED(pair)(job, x + room, x);
            Point *result =
                TYPED(transform)(job, job->to_real ? x + room : x, job->to_real ? x : x + room);
            if (job->columns)
                TYPED(twiddle)(job, result, (run.position + line) % job->columns, count);
            TYPED(move)(job, OUT, result, run.data[OUT] + line * run.strides[OUT], run.strides[OUT],
                        count);
        }
    }
    return STATUS_OK;
}

#undef Lanes
#undef Point
