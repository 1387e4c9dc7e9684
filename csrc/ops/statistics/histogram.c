// Counts of values in bins. The last bin includes its right edge. Values that are in no bin are
// counted in a spare one, which is dropped.
#include "generated/ops/statistics/histogram.h"

#include "ops/reductions/reduction.h"

typedef struct {
    double low, high;
} Span;

static bool check_bins(const char *name, int64_t count) {
    return (count > 0 && count < INT64_MAX) ||
           fail(PyExc_RuntimeError, "%s: bins must be > 0 and < 2^63 - 1, but got %ld", name,
                count);
}

static bool find_span(Tensor *values, Span *span) {
    Scalar low, high;
    if (values->numel == 0 || is_meta(values))
        return true;
    OWNED Tensors *ends = TRY(mt_aminmax(values, NO_INT, DROP_DIM));
    TRY(read_scalar(tensors_at(ends, 0), &low) && read_scalar(tensors_at(ends, 1), &high));
    *span = (Span){scalar_as_double(low), scalar_as_double(high)};
    return true;
}

// A span of no width grows by `margin` on each side.
static bool settle_span(const char *name, Span *span, double margin) {
    if (!isfinite(span->low) || !isfinite(span->high))
        return fail(PyExc_RuntimeError, "%s: range of [%g, %g] is not finite", name, span->low,
                    span->high);
    if (span->low > span->high)
        return fail(PyExc_RuntimeError,
                    "%s: max must be larger than min, but got min %g and max %g", name, span->low,
                    span->high);
    if (span->low == span->high)
        *span = (Span){span->low - margin, span->high + margin};
    return true;
}

// Counts in integers, since a float32 stops growing at 2^24.
static Tensor *tally(Tensor *bins, Tensor *weights, int64_t count, DType dtype) {
    OWNED Tensor *each =
        TRY(weights ? widened(weights) : mt_ones(EMPTY_INTS, DTYPE_INT64, bins->device));
    OWNED Tensor *amounts = TRY(mt_expand(each, shape_of(bins)));
    OWNED Tensor *totals = TRY(mt_zeros(INTS(count + 1), each->dtype, bins->device));
    DISCARD(mt_scatter_add_(totals, 0, bins, amounts));
    OWNED Tensor *kept = TRY(mt_narrow(totals, 0, 0, count));
    return mt_to_dtype(kept, dtype, false, true, FORMAT_NONE);
}

/* op _even_bins(Tensor x, int count, float low, float high) -> Tensor
 *   forms:      none
 *   let inside: (x >= low) & (x <= high)
 *   let width:  new_full(x, [], high) - low
 *   let places: clamp(nan_to_num((x - low) * count / width), 0, count - 1)
 *   is:         where(inside, clamp_max(long(places), count - 1), count)
 */

/* op histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor
 *   The counts in equal bins from `min` to `max`, or over all values if those two are equal.
 *   forms: function method out
 *   d:     none
 */
static Tensor *histc(Tensor *self, int64_t bins, Scalar min, Scalar max) {
    TRY(check_kind("histc", self, KIND_INTEGER | KIND_FLOATING) && check_bins("histc", bins));
    TRY(check_scalar_fits("histc", min, DTYPE_FLOAT64) &&
        check_scalar_fits("histc", max, DTYPE_FLOAT64));
    Span span = {scalar_as_double(min), scalar_as_double(max)};
    TRY(span.low != span.high || find_span(self, &span));
    TRY(settle_span("histc", &span, 1));
    OWNED Tensor *flat = TRY(mt_flatten(self, 0, -1));
    OWNED Tensor *x = TRY(is_integer(self->dtype) ? mt_double(flat, FORMAT_NONE) : widened(flat));
    OWNED Tensor *places = TRY(mt__even_bins(x, bins, span.low, span.high));
    return tally(places, NULL, bins, self->dtype);
}

// The points as the rows of a matrix.
static Tensor *points_of(const char *name, Tensor *self, Tensor *weight) {
    TRY(check_kind(name, self, KIND_FLOATING));
    if (self->ndim < 2 || self->sizes[self->ndim - 1] == 0)
        return fail(PyExc_RuntimeError,
                    "%s: input tensor should have at least 2 dimensions, and points should have a "
                    "coordinate, but the shape is %s",
                    name, SHAPE_TEXT(self));
    TRY(check_rank(name, self->sizes[self->ndim - 1]));
    IntList places = {self->sizes, self->ndim - 1};
    if (weight && (weight->dtype != self->dtype ||
                   !ints_equal(weight->ndim ? shape_of(weight) : INTS(1), places)))
        return fail(PyExc_RuntimeError,
                    "%s: weight should be %s of shape %s, with a value for each point, but got %s "
                    "of shape %s",
                    name, dtype_name(self->dtype), INTS_TEXT(places), dtype_name(weight->dtype),
                    SHAPE_TEXT(weight));
    return mt_flatten(self, 0, -2);
}

static bool check_axes(const char *name, const char *what, int64_t given, int64_t wanted) {
    return given == wanted ||
           fail(PyExc_RuntimeError, "%s: expected %s to have %ld items, but got %ld", name, what,
                wanted, given);
}

static Tensors *even_edges(const char *name, Tensor *points, IntList bins, FloatList range) {
    int64_t axes = points->sizes[1];
    TRY(check_axes(name, "bins", bins.count, axes));
    TRY(range.count < 0 || check_axes(name, "range", range.count, 2 * axes));
    OWNED Tensors *edges = TRY(tensors_new(axes));
    for (int64_t d = 0; d < axes; d++) {
        OWNED Tensor *values = TRY(mt_select(points, 1, d));
        Span span =
            range.count < 0 ? (Span){0, 1} : (Span){range.items[2 * d], range.items[2 * d + 1]};
        TRY(check_bins(name, bins.items[d]) && (range.count >= 0 || find_span(values, &span)));
        TRY(settle_span(name, &span, 0.5));
        TRY(tensors_put(edges, d,
                        mt_linspace(scalar_float(span.low), scalar_float(span.high),
                                    bins.items[d] + 1, points->dtype, points->device)));
    }
    return RETAIN(edges);
}

static Tensors *given_edges(const char *name, Tensor *points, TensorList bins, FloatList range) {
    if (range.count >= 0)
        return fail(PyExc_TypeError, "%s: a range cannot be given together with the bins' edges",
                    name);
    TRY(check_axes(name, "bins", bins.count, points->sizes[1]));
    OWNED Tensors *edges = TRY(tensors_new(bins.count));
    for (int64_t d = 0; d < bins.count; d++) {
        Tensor *given = bins.items[d];
        if (given->ndim != 1 || given->dtype != points->dtype)
            return fail(PyExc_RuntimeError,
                        "%s: bins should be a vector of the same dtype as the input, %s, but got "
                        "%s of shape %s",
                        name, dtype_name(points->dtype), dtype_name(given->dtype),
                        SHAPE_TEXT(given));
        TRY(check_bins(name, given->numel - 1));
        TRY(tensors_put(edges, d, mt_clone(given, FORMAT_CONTIGUOUS)));
    }
    return RETAIN(edges);
}

/* op _refine_bins(Tensor? coarse, Tensor x, Tensor edges, int spare) -> Tensor
 *   Row-major bin numbers, with one more axis. Once a point is out, its number stays `spare`.
 *   forms:      none
 *   let inside: (x >= select(edges, 0, 0)) & (x <= select(edges, 0, -1))
 *   let fine:   searchsorted(slice(edges, 0, 1, -1), x, right=True)
 *   is:         where(inside, fine, spare) if coarse is None
 *               else where(inside & (coarse < spare), coarse * (edges.numel - 1) + fine, spare)
 */

static Tensor *as_density(Tensor *counts, Tensors *edges) {
    OWNED Tensor *total = TRY(mt_sum(counts, NO_INTS, DROP_DIM, DTYPE_NONE));
    OWNED Tensor *density = TRY(mt_div(counts, total));
    for (int64_t d = 0; d < counts->ndim; d++) {
        OWNED Tensor *widths = TRY(mt_diff(tensors_at(edges, d), 1, 0, NULL, NULL));
        OWNED Tensor *lines = TRY(mt_transpose(density, d, -1));
        DISCARD(mt_div_(lines, widths));
    }
    return RETAIN(density);
}

static Tensor *count_points(const char *name, Tensor *points, Tensors *edges, Tensor *weight,
                            bool density) {
    int64_t axes = points->sizes[1], sizes[MAX_DIMS], count = 1;
    for (int64_t d = 0; d < axes; d++) {
        sizes[d] = tensors_at(edges, d)->numel - 1;
        if (__builtin_mul_overflow(count, sizes[d], &count))
            return fail(PyExc_RuntimeError, "%s: the number of bins overflowed at axis %ld", name,
                        d);
    }
    OWNED Tensor *bins = NULL;
    for (int64_t d = 0; d < axes; d++) {
        OWNED Tensor *values = TRY(mt_select(points, 1, d));
        REPLACE(bins, TRY(mt__refine_bins(bins, values, tensors_at(edges, d), count)));
    }
    OWNED Tensor *weights = weight ? TRY(mt_flatten(weight, 0, -1)) : NULL;
    OWNED Tensor *counts = TRY(tally(bins, weights, count, points->dtype));
    TRY(tensor_set_geometry(counts, 0, (IntList){sizes, axes}, NULL));
    return density ? as_density(counts, edges) : RETAIN(counts);
}

/* op histogram(Tensor self, Operand? bins=None, *, float[]? range=None, Tensor? weight=None,
 *              bool density=False) -> (Tensor hist, Tensor bin_edges)
 *   The counts, or sums of weights, between the edges `bins` or in so many equal bins (100 by
 *   default). With `density` they are scaled to an integral of 1.
 *   forms: function method out
 *   d:     none
 */
static Tensors *histogram(Tensor *self, Tensor *bins, FloatList range, Tensor *weight,
                          bool density) {
    const char *name = "histogram";
    Scalar count = scalar_int(100);
    TRY(!bins || !bins->wrapped || read_scalar(bins, &count));
    if (count.kind != KIND_INTEGER)
        return fail(PyExc_TypeError, "histogram: bins must be an int or a Tensor, not %s",
                    scalar_text(count).text);
    OWNED Tensor *column = TRY(mt_reshape(self, INTS(self->numel, 1)));
    OWNED Tensor *weights = weight ? TRY(mt_flatten(weight, 0, -1)) : NULL;
    OWNED Tensor *points = TRY(points_of(name, column, weights));
    OWNED Tensors *edges =
        TRY(bins && !bins->wrapped ? given_edges(name, points, TENSORS(bins), range)
                                   : even_edges(name, points, INTS(count.integer), range));
    OWNED Tensor *counts = TRY(count_points(name, points, edges, weights, density));
    return PACK(counts, tensors_at(edges, 0));
}

// The second item is the tuple of edges.
static Tensors *with_edges(Tensor *points, Tensors *edges, Tensor *weight, bool density) {
    OWNED Tensor *counts = TRY(count_points("histogramdd", points, edges, weight, density));
    return (Tensors *)PyTuple_Pack(2, counts, edges);
}

/* op histogramdd.between(Tensor self, Tensor[] bins, float[]? range=None, Tensor? weight=None,
 *                        bool density=False) -> (Tensor hist, Tensor bin_edges)
 *   histogram() of the points along the last dimension. `bin_edges` has a tensor for each axis.
 *   forms:      function
 *   let points: points_of("histogramdd", self, weight)
 *   is:         with_edges(points, given_edges("histogramdd", points, bins, range), weight, density)
 *   d:          none
 */

/* op histogramdd(Tensor self, int[] bins, float[]? range=None, Tensor? weight=None,
 *                bool density=False) -> (Tensor hist, Tensor bin_edges)
 *   forms:      function
 *   let points: points_of("histogramdd", self, weight)
 *   is:         with_edges(points, even_edges("histogramdd", points, bins, range), weight, density)
 *   d:          none
 */

/* op histogramdd.alike(Tensor self, int bins, float[]? range=None, Tensor? weight=None,
 *                      bool density=False) -> (Tensor hist, Tensor bin_edges)
 *   forms: function
 */
static Tensors *histogramdd_alike(Tensor *self, int64_t bins, FloatList range, Tensor *weight,
                                  bool density) {
    int64_t each[MAX_DIMS], axes = min_int(size_at(self, self->ndim - 1), MAX_DIMS);
    for (int64_t d = 0; d < axes; d++)
        each[d] = bins;
    return mt_histogramdd(self, (IntList){each, axes}, range, weight, density);
}

#include "generated/ops/statistics/histogram.inc"
