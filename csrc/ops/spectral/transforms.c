// The three Fourier transforms of which all others are made. They take float32, float64 and their
// complex dtypes, distinct dimensions counted from the front, and a Scaling. Between real and
// complex, the last of `dims` holds only the first half of the spectrum.
#include "generated/ops/spectral/transforms.h"

#include "ops/spectral/spectral.h"

enum {
    CUFFT_MOST_DIMS = 3,
    WIDENED_UP_TO = 4096,
    LEAST_LINES = 8,
    LONGEST_LINE = 32768,
    LARGEST_RADIX = 127,
    SHORTEST_GRID = 8192
};

Tensor *with_length(Tensor *self, int64_t dim, int64_t length) {
    if (length <= self->sizes[dim])
        return length == self->sizes[dim] ? RETAIN(self) : mt_slice(self, dim, 0, length, 1);
    int64_t widths[2 * MAX_DIMS] = {0}, count = 2 * (self->ndim - dim);
    widths[count - 1] = length - self->sizes[dim];
    return mt_constant_pad_nd(self, (IntList){widths, count}, scalar_int(0));
}

static bool scale(Tensor *self, double factor) {
    OWNED Tensor *number = TRY(wrap_number(scalar_float(factor)));
    OWNED Tensor *parts = TRY(is_complex(self->dtype) ? mt_view_as_real(self) : RETAIN(self));
    DISCARD(mt_mul_(parts, number));
    return true;
}

// Of the first `count` frequencies, those that are their own mirror images must be real. cuFFT's
// result is undefined otherwise, where other libraries ignore the imaginary parts.
static bool make_hermitian(Tensor *spectrum, int64_t count, int64_t length) {
    OWNED Tensor *imaginary = TRY(mt_imag(spectrum));
    OWNED Tensor *ends = TRY(mt_slice(imaginary, -1, 0, count, length % 2 ? count : count - 1));
    DISCARD(mt_zero_(ends));
    return true;
}

static bool on_pocketfft(Tensor *out, Tensor *in, int rank, bool inverse, Scaling scaling,
                         double points) {
    // Unless it has to scale, NumPy takes float32 through float64 copies of both arrays.
    bool scale_back =
        scaling == UNSCALED && real_dtype(in->dtype) == DTYPE_FLOAT32 && out->numel > WIDENED_UP_TO;
    static PyObject *module;
    if (!module)
        module = TRY(PyImport_ImportModule("mytorch._pocketfft"));
    OWNED PyObject *target = TRY(mt_numpy(out, true));
    OWNED PyObject *source = TRY(mt_numpy(in, true));
    DISCARD(PyObject_CallMethod(module, "transform", "OOiii", target, source, rank, inverse,
                                scale_back ? BY_COUNT : scaling));
    return !scale_back || scale(out, points);
}

static bool has_small_factors(int64_t length) {
    for (int factor = 2; factor <= LARGEST_RADIX && length > 1; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

// Whether the CPU's own kernel serves each of the last `rank` dimensions, and has lines enough.
static bool suits_lanes(const Tensor *out, const Tensor *in, int rank) {
    const Tensor *whole = is_complex(in->dtype) ? out : in;
    if (!is_complex(whole->dtype) && whole->sizes[in->ndim - 1] % 2)
        return false;
    for (int d = in->ndim - rank; d < in->ndim; d++)
        if (whole->sizes[d] > LONGEST_LINE || out->numel / out->sizes[d] < LEAST_LINES ||
            !has_small_factors(whole->sizes[d]))
            return false;
    return true;
}

static bool on_lanes(Tensor *out, Tensor *in, int rank, bool inverse, Scaling scaling,
                     double points) {
    TRY(run_fourier_lines(out, in, in->ndim - 1, inverse, pow(points, -0.5 * scaling), false));
    for (int d = in->ndim - rank; d < in->ndim - 1; d++)
        TRY(run_fourier_lines(out, out, d, inverse, 1, false));
    return true;
}

// The rows of the squarest grid that holds a long line, whose rows and columns then fill the lanes, or 0.
static int64_t grid_rows(int64_t length) {
    if (length < SHORTEST_GRID || !has_small_factors(length))
        return 0;
    int64_t rows = (int64_t)sqrt((double)length);
    while (length % rows)
        rows--;
    return length / rows <= LONGEST_LINE ? rows : 0;
}

// The input of a long line's transform as `length` contiguous complex numbers.
static Tensor *completed(Tensor *in, int64_t length) {
    int64_t given = in->sizes[in->ndim - 1];
    if (given == length) {
        OWNED Tensor *pairs =
            TRY(mt_to_dtype(in, complex_dtype(in->dtype), false, false, FORMAT_NONE));
        return mt_contiguous(pairs, FORMAT_CONTIGUOUS);
    }
    OWNED Tensor *inner = TRY(mt_slice(in, -1, 1, 1 + length - given, 1));
    OWNED Tensor *mirror = TRY(mt_flip(inner, INTS(-1)));
    DISCARD(mt_conj_physical_(mirror));
    OWNED Tensor *whole = TRY(mt_cat(TENSORS(in, mirror), -1));
    TRY(make_hermitian(whole, given, length));
    return mt_contiguous(whole, FORMAT_CONTIGUOUS);
}

// Transforms the columns and then the rows of each line's grid, whose transpose is the spectrum.
static bool on_grid(Tensor *out, Tensor *in, int rank UNUSED, bool inverse, Scaling scaling,
                    double points) {
    int64_t length = (int64_t)points, rows = grid_rows(length), columns = length / rows;
    OWNED Tensor *whole = TRY(completed(in, length));
    OWNED Tensor *grid = TRY(mt_view(whole, INTS(-1, rows, columns)));
    OWNED Tensor *middle = TRY(tensor_empty_like(grid));
    TRY(run_fourier_lines(middle, grid, 1, inverse, 1, true));
    // Unless both sides are complex, `whole` is a copy, and free again.
    bool direct = out->dtype == in->dtype;
    OWNED Tensor *spectrum = TRY(mt_view(direct ? out : whole, INTS(-1, columns, rows)));
    REPLACE(spectrum, TRY(mt_mT(spectrum)));
    TRY(run_fourier_lines(spectrum, middle, 2, inverse, pow(points, -0.5 * scaling), false));
    if (direct)
        return true;
    OWNED Tensor *wanted = TRY(mt_slice(whole, -1, 0, out->sizes[out->ndim - 1], 1));
    return run_copy(out, wanted) &&
           (!is_complex(out->dtype) || make_hermitian(out, out->sizes[out->ndim - 1], length));
}

static bool on_cufft(Tensor *out, Tensor *in, int rank, bool inverse, Scaling scaling,
                     double points) {
    bool to_real = !is_complex(out->dtype), aligned = is_complex(in->dtype) || in->offset % 2 == 0;
    OWNED Tensor *ready =
        TRY(in->contiguous && aligned && !to_real ? RETAIN(in) : mt_clone(in, FORMAT_CONTIGUOUS));
    if (to_real)
        TRY(make_hermitian(ready, in->sizes[in->ndim - 1], out->sizes[out->ndim - 1]));
    TRY(run_fourier(out, ready, rank, inverse));
    return scaling == UNSCALED || scale(out, pow(points, -0.5 * scaling));
}

// One call of the device's library. As in PyTorch, the result has `dims` innermost in memory.
static Tensor *transform(Tensor *self, IntList dims, int64_t last_size, DType dtype, bool inverse,
                         Scaling scaling) {
    int64_t order[MAX_DIMS], sizes[MAX_DIMS], strides[MAX_DIMS];
    int batch_dims = 0, rank = (int)dims.count;
    DimMask chosen;
    TRY(wrap_dims("fft", dims, self->ndim, &chosen));
    for (int d = 0; d < self->ndim; d++)
        if (!has_bit(chosen, d))
            order[batch_dims++] = d;
    copy_ints(order + batch_dims, dims.items, rank);
    copy_ints(sizes, self->sizes, self->ndim);
    sizes[dims.items[rank - 1]] = last_size;
    int64_t step = 1;
    for (int d = self->ndim - 1; d >= 0; d--) {
        strides[order[d]] = step;
        if (__builtin_mul_overflow(step, max_int(sizes[order[d]], 1), &step))
            return fail(PyExc_RuntimeError, "fft: Storage size calculation overflowed");
    }
    OWNED Tensor *result =
        TRY(tensor_empty_strided((IntList){sizes, self->ndim}, strides, dtype, self->device));
    if (!result->numel || is_meta(result))
        return RETAIN(result);

    OWNED Tensor *in = TRY(mt_permute(self, (IntList){order, self->ndim}));
    OWNED Tensor *out = TRY(mt_permute(result, (IntList){order, self->ndim}));
    double points =
        (double)product((is_complex(in->dtype) ? out : in)->sizes, batch_dims, in->ndim);
    bool on_cpu = self->device.type == DEVICE_CPU;
    TRY((!on_cpu                      ? on_cufft
         : suits_lanes(out, in, rank) ? on_lanes
         : rank == 1 && grid_rows((int64_t)points)
             ? on_grid
             : on_pocketfft)(out, in, rank, inverse, scaling, points));
    return RETAIN(result);
}

// Transforms the last of `dims` together, as many as the library takes, and then the others.
static Tensor *to_spectrum(Tensor *self, IntList dims, int64_t last_size, bool inverse,
                           Scaling scaling) {
    int64_t rest = self->device.type == DEVICE_CUDA ? max_int(dims.count - CUFFT_MOST_DIMS, 0) : 0;
    OWNED Tensor *part = TRY(transform(self, (IntList){dims.items + rest, dims.count - rest},
                                       last_size, complex_dtype(self->dtype), inverse, scaling));
    return rest ? mt__fft_c2c(part, (IntList){dims.items, rest}, scaling, inverse) : RETAIN(part);
}

static int64_t last_of(IntList dims) { return dims.items[dims.count - 1]; }

/* op _fft_c2c(Tensor self, int[] dims, int scaling, bool inverse) -> Tensor
 *   forms:  none
 *   node:   FftC2CBackward0
 *   d self: _fft_c2c(grad, dims, scaling, not inverse)
 */
static Tensor *complex_to_complex(Tensor *self, IntList dims, int64_t scaling, bool inverse) {
    return to_spectrum(self, dims, self->sizes[last_of(dims)], inverse, scaling);
}

// Half of a spectrum stands for the whole, so frequencies that have a mirror image count twice.
// This multiplies them by `factor`.
static Tensor *weigh_mirrored(Tensor *half, int64_t dim, int64_t length, double factor) {
    int64_t sizes[MAX_DIMS];
    for (int64_t d = dim; d < half->ndim; d++)
        sizes[d - dim] = d == dim ? half->sizes[dim] : 1;
    OWNED Tensor *weights =
        TRY(mt_ones((IntList){sizes, half->ndim - dim}, real_dtype(half->dtype), half->device));
    OWNED Tensor *mirrored = TRY(mt_slice(weights, 0, 1, (length + 1) / 2, 1));
    DISCARD(mt_fill_(mirrored, scalar_float(factor)));
    return mt_mul(half, weights);
}

/* op _fft_r2c(Tensor self, int[] dims, int scaling) -> Tensor
 *   forms:      none
 *   node:       FftR2CBackward0
 *   let length: self.shape[last_of(dims)]
 *   d self:     _fft_c2r(weigh_mirrored(grad, last_of(dims), length, 0.5), dims, scaling, length)
 */
static Tensor *real_to_complex(Tensor *self, IntList dims, int64_t scaling) {
    return to_spectrum(self, dims, self->sizes[last_of(dims)] / 2 + 1, false, scaling);
}

/* op _fft_c2r(Tensor self, int[] dims, int scaling, int length) -> Tensor
 *   The last of `dims` has length / 2 + 1 elements, and gets `length`.
 *   forms:  none
 *   node:   FftC2RBackward0
 *   d self: weigh_mirrored(_fft_r2c(grad, dims, scaling), last_of(dims), length, 2)
 */
static Tensor *complex_to_real(Tensor *self, IntList dims, int64_t scaling, int64_t length) {
    IntList others = {dims.items, dims.count - 1};
    OWNED Tensor *rows =
        TRY(others.count ? mt__fft_c2c(self, others, scaling, true) : RETAIN(self));
    return transform(rows, INTS(last_of(dims)), length, real_dtype(self->dtype), true, scaling);
}

#include "generated/ops/spectral/transforms.inc"
